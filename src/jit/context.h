#pragma once

#include "client/client.h"
#include "device/detect.h"
#include "supply/supply.h"

#include <stdatomic.h>

enum { COUNTER_COUNT = JIT_COMPILES + 1 };

struct jit_context {
    arena fixed; // holds what is set at creation
    settings settings;
    supply supply;
    client daemon;
    struct remote *remote; // NULL unless the device is "daemon"
    _Atomic uint64_t counters[COUNTER_COUNT];

    device_choice device; // valid once `has_device` is set: compiling alone needs none
    atomic_bool has_device;

    // Under LOCK_KERNELS
    arena interned;
    map kernels_by_text, kernels_by_meaning;
    jit_kernel *kernels;

    // Under LOCK_LOAD
    arena loaded;
    worker worker;
    map modules; // by the digest of the code, and the device
};

// Replaces NULL with the default context.
jit_status context_resolve(jit_context **context);
// Makes the context's device current. The visit must be ended with device_leave(). It fails
// for the device "daemon", which is in another process.
jit_status context_enter(jit_context *context, device_visit *visit);
