#include "device/gpu.h"

#include <limits.h>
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

static gpu_result start_copy(void *to, const void *from, size_t bytes) {
    return cuMemcpy(to, (gpu_memory)from, bytes);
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
                            .start_copy = start_copy,
                            .describe_target = describe_target,
                            .units_attribute = CUDA_ATTRIBUTE_UNITS};

static jit_status count(int *devices) {
    return gpu_count(&cuda_runtime, devices);
}

// A context goes by its ID: once it is destroyed or reset, its address may come back without its
// modules. `d` is NULL if the thread has no live context.
static jit_status current_device(const device **d) {
    gpu_context context = NULL;
    unsigned long long id = 0;
    *d = NULL;
    // Asking for the ID of no context would count as an error in the program's checking tools.
    if (cuCtxGetCurrent(&context) != 0 || !context || cuCtxGetId(NULL, &id) != 0 ||
        (*d = gpu_known_device(&cuda_runtime, id)))
        return JIT_OK;
    device found = {.identity = id, .cuda_context = context};
    TRY(check(cuCtxGetDevice(&found.ordinal), "name the current device"));
    return gpu_add_device(&cuda_runtime, found, d);
}

// The context is retained once and for good, and again only to revive it after a reset.
static jit_status enter_primary(int ordinal, const device **d) {
    static _Atomic(gpu_context) retained[GPU_MAX_DEVICES];
    gpu_context primary = retained[ordinal];
    if (primary && cuCtxSetCurrent(primary) == 0) {
        TRY(current_device(d));
        if (*d)
            return JIT_OK;
    }
    TRY(check(cuDevicePrimaryCtxRetain(&primary, ordinal), "create a context"));
    retained[ordinal] = primary;
    TRY(check(cuCtxSetCurrent(primary), "change context"));
    TRY(current_device(d));
    return *d ? JIT_OK
              : fail(JIT_ERROR_DEVICE, "the primary context of cuda:%d cannot be used", ordinal);
}

static void leave(const device_visit *visit) {
    cuCtxSetCurrent(visit->previous->cuda_context);
}

// As the CUDA runtime does, this gives a thread with no context the primary one, for good.
static jit_status enter(int ordinal, device_visit *visit) {
    *visit = (device_visit){0};
    TRY(gpu_check_ordinal(&cuda_runtime, ordinal));
    TRY(current_device(&visit->device));
    const device *previous = visit->device;
    if (previous && (ordinal < 0 || ordinal == previous->ordinal))
        return JIT_OK;
    // A device that was named must not become the thread's own, so there it goes back to having
    // none.
    static const device none = {0};
    visit->previous = previous ? previous : ordinal > 0 ? &none : NULL;
    jit_status status = enter_primary(MAX(ordinal, 0), &visit->device);
    if (status != JIT_OK && visit->previous)
        leave(visit);
    return status;
}

// A visit by ordinal may find another context than the one that something was made in. That one
// may be gone, so its handles are not touched: it frees what it holds as it ends.
static bool is_current(const device *d) {
    const device *current = NULL;
    return current_device(&current) == JIT_OK && current == d;
}

static jit_status release(const device *d, void *memory) {
    return is_current(d) ? gpu_release(d, memory) : JIT_OK;
}

static void unload(const device *d, void *module) {
    if (is_current(d))
        gpu_unload(d, module);
}

// The limit starts at what the function's static arrays leave of 48 KiB. It is never lowered, since
// other callers may share the function.
static jit_status find_function(const device *d, void *module, const char *name,
                                unsigned shared_bytes, void **function) {
    int limit = 0;
    TRY(gpu_find_function(d, module, name, shared_bytes, function));
    TRY(check(cuFuncGetAttribute(&limit, CUDA_FUNCTION_SHARED_LIMIT, *function),
              "describe a kernel"));
    if (shared_bytes <= (unsigned)limit)
        return JIT_OK;
    return check(
        cuFuncSetAttribute(*function, CUDA_FUNCTION_SHARED_LIMIT, (int)MIN(shared_bytes, INT_MAX)),
        "allow a kernel its shared memory");
}

static bool can_start_early(const device *d) {
    int version = 0;
    return d->target.family->first >= CUDA_FIRST_FAMILY_TO_OVERLAP &&
           cuDriverGetVersion(&version) == 0 && version >= CUDA_FIRST_TO_CAPTURE_OVERLAP;
}

static jit_status launch(const device *d, const device_launch *l) {
    if (!l->starts_early)
        return gpu_launch(d, l);
    static cuda_launch_attribute overlap = {CUDA_LAUNCH_MAY_OVERLAP, {1}};
    cuda_launch_config config = {.grid = {l->grid[0], l->grid[1], l->grid[2]},
                                 .block = {l->block[0], l->block[1], l->block[2]},
                                 .shared_bytes = l->shared_bytes,
                                 .stream = l->stream,
                                 .attributes = &overlap,
                                 .attribute_count = 1};
    return check(cuLaunchKernelEx(&config, l->function, l->arguments, NULL), "launch a kernel");
}

const backend cuda_backend = {.count = count,
                              .enter = enter,
                              .leave = leave,
                              .release = release,
                              .borrow = gpu_borrow,
                              .give_back = gpu_give_back,
                              .unload = unload,
                              .function = find_function,
                              .can_start_early = can_start_early,
                              .launch = launch,
                              GPU_BACKEND_CALLS};
