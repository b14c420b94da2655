#include "device/hip_scratch.h"

#include "device/gpu.h"

#include <dlfcn.h>
#include <stdlib.h>

HIP_CAPTURE_SYMBOLS(GPU_DECLARE)
HIP_OWNING_SYMBOLS(GPU_DECLARE)
static bool graphs_own_objects;

// Before ROCm 6.2, an executable graph does not hold the objects of the graph that it was made
// from. Nothing then tells when the last replay is over, so the memory is kept for good.
jit_status hip_scratch_bind(void *library) {
    int version = 0;
    HIP_CAPTURE_SYMBOLS(GPU_BIND)
    gpu_forget(&hip_runtime, hipRuntimeGetVersion(&version));
    graphs_own_objects = version >= HIP_FIRST_TO_KEEP_OBJECTS;
    if (graphs_own_objects) {
        HIP_OWNING_SYMBOLS(GPU_BIND)
    }
    return JIT_OK;
}

typedef struct block {
    const device *device;
    void *memory;
    uint64_t allocation_id;
    struct block *next;
} block;

// Their graphs have gone. A graph's destructor may not call HIP, so the next capture frees them.
static _Atomic(block *) orphans;

static void orphan(void *owned) {
    block *b = owned;
    while (!atomic_compare_exchange_weak(&orphans, &b->next, b))
        continue;
}

// Freeing waits for any replay that still runs. A reset may have freed the memory already.
static void free_orphans(void) {
    for (block *b = atomic_exchange(&orphans, NULL), *next; b; b = next) {
        next = b->next;
        if (hip_backend.allocation_id(b->memory) == b->allocation_id)
            gpu_release(b->device, b->memory);
        free(b);
    }
}

static jit_status allocate_for(const device *d, gpu_graph graph, size_t bytes, void **memory) {
    if (!graphs_own_objects)
        return gpu_alloc(d, bytes, memory);
    free_orphans();
    block *b = malloc(sizeof *b);
    jit_status status = b ? gpu_alloc(d, bytes, memory) : fail_memory();
    if (status != JIT_OK) {
        free(b);
        return status;
    }
    *b = (block){d, *memory, hip_backend.allocation_id(*memory)};
    gpu_user_object object = NULL;
    gpu_result result = hipUserObjectCreate(&object, b, orphan, 1, HIP_DESTRUCTOR_UNORDERED)
                            ?: hipGraphRetainUserObject(graph, object, 1, HIP_MOVE_TO_GRAPH);
    if (result)
        orphan(b);
    return gpu_check(&hip_runtime, result, "give scratch memory to a graph");
}

// The launches that one thread captures on one stream run in turn, so they share their memory.
static _Thread_local struct {
    unsigned long long capture;
    void *stream, *memory;
    size_t bytes;
    bool is_lent;
} latest;

jit_status hip_scratch_borrow(const device *d, size_t bytes, void *stream, void **memory) {
    gpu_capture_status state = 0;
    unsigned long long capture = 0;
    gpu_graph graph = NULL;
    // This also refuses the default stream beside a capture, where ROCm 7's allocator would crash.
    TRY(gpu_check(&hip_runtime,
                  hipStreamGetCaptureInfo_v2(stream, &state, &capture, &graph, NULL, NULL),
                  "allocate scratch memory"));
    if (!graph)
        return gpu_borrow(d, bytes, stream, memory);
    if (latest.capture != capture || latest.stream != stream || latest.bytes < bytes) {
        TRY(allocate_for(d, graph, bytes, memory));
        latest = (__typeof__(latest)){capture, stream, *memory, bytes};
    }
    latest.is_lent = true;
    *memory = latest.memory;
    return JIT_OK;
}

void hip_scratch_give_back(const device *d, void *memory, void *stream) {
    if (!latest.is_lent)
        gpu_give_back(d, memory, stream);
    latest.is_lent = false;
}
