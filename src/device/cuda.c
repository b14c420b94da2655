#include "device/gpu.h"

#include <stdio.h>

CUDA_SYMBOLS(GPU_DECLARE)

static jit_status bind_own(void *library) {
    CUDA_SYMBOLS(GPU_BIND)
    return JIT_OK;
}

static const char *describe_error(gpu_result result) {
    const char *description = NULL;
    return cuGetErrorString(result, &description) == 0 ? description : "an unknown error";
}

static jit_status check(gpu_result result, const char *doing) {
    return gpu_check(&cuda_runtime, result, doing);
}

static jit_status describe_target(device *d) {
    int major = 0, minor = 0;
    TRY(check(cuda_runtime.attribute(&major, CUDA_ATTRIBUTE_MAJOR, d->ordinal),
              "describe a device"));
    TRY(check(cuda_runtime.attribute(&minor, CUDA_ATTRIBUTE_MINOR, d->ordinal),
              "describe a device"));
    char name[32];
    snprintf(name, sizeof name, "sm_%d%d", major, minor);
    return target_parse(slice_of(name), &d->target);
}

gpu_runtime cuda_runtime = {.kind = BACKEND_CUDA,
                            .bind_own = bind_own,
                            .describe_error = describe_error,
                            .describe_target = describe_target,
                            .units_attribute = CUDA_ATTRIBUTE_UNITS};

static jit_status count(int *devices) {
    return gpu_count(&cuda_runtime, devices);
}

// NULL if the thread has no context yet.
static jit_status current_device(const device **d) {
    void *context = NULL;
    TRY(check(cuCtxGetCurrent(&context), "name the current context"));
    *d = context ? gpu_known_device(&cuda_runtime, 0, context) : NULL;
    if (*d || !context)
        return JIT_OK;
    int ordinal = 0;
    TRY(check(cuCtxGetDevice(&ordinal), "name the current device"));
    return gpu_add_device(&cuda_runtime, ordinal, context, d);
}

// As the CUDA runtime does, this gives a thread with no context the primary one, for good.
static jit_status enter(int ordinal, device_visit *visit) {
    *visit = (device_visit){0};
    TRY(gpu_check_ordinal(&cuda_runtime, ordinal));
    TRY(current_device(&visit->device));
    const device *previous = visit->device;
    if (previous && (ordinal < 0 || ordinal == previous->ordinal))
        return JIT_OK;
    void *primary = NULL;
    TRY(check(cuDevicePrimaryCtxRetain(&primary, MAX(ordinal, 0)), "create a context"));
    visit->device = gpu_known_device(&cuda_runtime, 0, primary);
    if (!visit->device)
        TRY(gpu_add_device(&cuda_runtime, MAX(ordinal, 0), primary, &visit->device));
    TRY(check(cuCtxSetCurrent(primary), "change context"));
    // A device that was named must not become the thread's own, so there it goes back to having
    // none.
    static const device none = {0};
    visit->previous = previous ? previous : ordinal > 0 ? &none : NULL;
    return JIT_OK;
}

static void leave(const device_visit *visit) {
    cuCtxSetCurrent(visit->previous->cuda_context);
}

// A copy to the device may return before it is done.
static jit_status copy(const device *d, void *to, const void *from, size_t bytes) {
    TRY(check(cuMemcpy(to, from, bytes), "copy memory"));
    return gpu_sync(d, NULL);
}

static jit_status find_function(const device *d, void *module, const char *name,
                                unsigned shared_bytes, void **function) {
    enum { SHARED_WITHOUT_ASKING = 48 * 1024 };
    TRY(gpu_find_function(d, module, name, shared_bytes, function));
    if (shared_bytes <= SHARED_WITHOUT_ASKING)
        return JIT_OK;
    return check(cuFuncSetAttribute(*function, CUDA_FUNCTION_SHARED_LIMIT, (int)shared_bytes),
                 "allow a kernel its shared memory");
}

const backend cuda_backend = {.count = count,
                              .enter = enter,
                              .leave = leave,
                              .copy = copy,
                              .function = find_function,
                              GPU_BACKEND_CALLS};
