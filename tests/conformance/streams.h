// Streams and graphs, through the vendor's own calls.
#pragma once

#include "device/gpu.h"
#include "jit/kernel.h"
#include "support/sandbox.h"

#include <dlfcn.h>

static int (*create_stream)(void **, unsigned), (*begin_capture)(void *, int),
    (*end_capture)(void *, void **), (*destroy_graph)(void *);
static int (*instantiate)(void **, void *, unsigned long long), (*launch_graph)(void *, void *);

// Binds those calls. On the CPU it skips the test.
static inline void *open_stream(const jit_kernel *k) {
    backend_kind kind = k->context->device.backend;
    if (kind == BACKEND_CPU) {
        sandbox_leave();
        cr_skip_test("skipped: it needs a GPU");
    }
    void *library = library_loaded(gpu_searches[kind].sonames), *stream = NULL;
    bool hip = kind == BACKEND_HIP;
    cr_assert(
        LIBRARY_BIND(library, hip ? "hipStreamCreateWithFlags" : "cuStreamCreate", create_stream) &&
        LIBRARY_BIND(library, hip ? "hipStreamBeginCapture" : "cuStreamBeginCapture_v2",
                     begin_capture) &&
        LIBRARY_BIND(library, hip ? "hipStreamEndCapture" : "cuStreamEndCapture", end_capture) &&
        LIBRARY_BIND(library, hip ? "hipGraphInstantiateWithFlags" : "cuGraphInstantiateWithFlags",
                     instantiate) &&
        LIBRARY_BIND(library, hip ? "hipGraphDestroy" : "cuGraphDestroy", destroy_graph) &&
        LIBRARY_BIND(library, hip ? "hipGraphLaunch" : "cuGraphLaunch", launch_graph));
    enum { NON_BLOCKING = 1 };
    cr_assert(create_stream(&stream, NON_BLOCKING) == 0);
    return stream;
}
