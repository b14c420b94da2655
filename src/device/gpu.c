#include "device/gpu.h"

#include "base/lock.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const library_search gpu_searches[BACKEND_CPU] = {
    [BACKEND_HIP] = {"the HIP runtime",
                     "libamdhip64.so.7 libamdhip64.so.6 libamdhip64.so.5 libamdhip64.so",
                     ROCM_PLACES, ROCM_KIN, "install ROCm, or set ROCM_PATH to it"},
    [BACKEND_CUDA] = {"the CUDA driver", "libcuda.so.1", "", "", "install NVIDIA's driver"},
};

static gpu_runtime *runtime_of(const device *d) {
    return d->target.backend == BACKEND_HIP ? &hip_runtime : &cuda_runtime;
}

gpu_result gpu_forget(const gpu_runtime *runtime, gpu_result result) {
    if (result && runtime->take_last_error)
        runtime->take_last_error();
    return result;
}

jit_status gpu_report(const gpu_runtime *runtime, gpu_result result, const char *doing) {
    gpu_forget(runtime, result);
    return fail(JIT_ERROR_DEVICE, "%s failed to %s: %s (error %d)",
                gpu_searches[runtime->kind].title, doing, runtime->describe_error(result), result);
}

jit_status gpu_bind(void *library, const char *name, void **function) {
    *function = dlsym(library, name);
    return *function ? JIT_OK : fail(JIT_ERROR_DEVICE, "%s lacks %s", library_path(library), name);
}

static void *open_first_copy(gpu_runtime *runtime) {
    const library_search *search = &gpu_searches[runtime->kind];
    text copies = {0}, causes = {0};
    search_copies(search, true, &copies);
    void *library = NULL;
    char path[PATH_MAX];
    for (slice rest = text_slice(&copies), reason; !library && search_next(&rest, path, &reason);) {
        snprintf(runtime->reason, sizeof runtime->reason, "%.*s", SLICE_ARGS(reason));
        if (!(library = dlopen(path, RTLD_LAZY | RTLD_LOCAL)))
            text_format(&causes, "\n  %s", dlerror());
    }
    if (!library)
        error_set(JIT_ERROR_DEVICE, "cannot load %s; %s. Tried:%s", search->title, search->advice,
                  text_string(&causes));
    text_free(&copies);
    text_free(&causes);
    return library;
}

// The program's own copy comes first: its pointers and streams mean nothing to another.
static jit_status open_library(gpu_runtime *runtime) {
    snprintf(runtime->reason, sizeof runtime->reason, "this process had loaded it");
    void *library = library_loaded(gpu_searches[runtime->kind].sonames) ?: open_first_copy(runtime);
    if (!library)
        return JIT_ERROR_DEVICE;
    bool hip = runtime->kind == BACKEND_HIP;
#define BIND(field, hip_name, cuda_name, parameters)                                               \
    TRY(gpu_bind(library, hip ? #hip_name : #cuda_name, (void **)&runtime->field));
    GPU_SYMBOLS(BIND)
#undef BIND
    TRY(runtime->bind_own(library));
    runtime->path = library_path(library);
    return JIT_OK;
}

static const char *likely_cause(backend_kind kind) {
    if (kind == BACKEND_CUDA)
        return access("/dev/nvidiactl", F_OK) == 0
                   ? "check CUDA_VISIBLE_DEVICES, and that the driver is loaded"
                   : "/dev/nvidiactl is missing: load the driver, or give the container --gpus";
    if (access("/dev/kfd", R_OK | W_OK) == 0)
        return "check HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES, and that this ROCm supports "
               "the card";
    return errno == ENOENT
               ? "/dev/kfd is missing: load the amdgpu driver, or give the container "
                 "--device /dev/kfd --device /dev/dri"
               : "/dev/kfd may not be opened: join the group that owns it, usually render";
}

static jit_status open_runtime(gpu_runtime *runtime) {
    if (runtime->is_inherited)
        return fail(JIT_ERROR_DEVICE,
                    "%s cannot be used in a process that was forked after its first use; fork "
                    "earlier, or start the child with exec, as Python's 'spawn' method does",
                    gpu_searches[runtime->kind].title);
    if (!runtime->path)
        TRY(open_library(runtime));
    int count = 0;
    gpu_result result = runtime->init(0);
    result = result ? result : runtime->device_count(&count);
    if (gpu_forget(runtime, result) || count <= 0)
        return fail(JIT_ERROR_DEVICE, "%s finds no device (%s); %s", runtime->path,
                    result ? runtime->describe_error(result) : "none is visible",
                    likely_cause(runtime->kind));
    runtime->device_total = MIN(count, GPU_MAX_DEVICES);
    return JIT_OK;
}

// A child has neither the runtime's threads nor its queues: HIP would hang or crash there.
static void disown_runtimes(void) {
    hip_runtime.is_inherited |= atomic_exchange(&hip_runtime.device_total, 0) != 0;
    cuda_runtime.is_inherited |= atomic_exchange(&cuda_runtime.device_total, 0) != 0;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, disown_runtimes);
}

jit_status gpu_count(gpu_runtime *runtime, int *devices) {
    jit_status status = JIT_OK;
    if (!runtime->device_total) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, watch_forks);
        lock_take(LOCK_DEVICES);
        status = runtime->device_total ? JIT_OK : open_runtime(runtime);
        lock_drop(LOCK_DEVICES);
    }
    *devices = runtime->device_total;
    return status;
}

jit_status gpu_check_ordinal(gpu_runtime *runtime, int ordinal) {
    int count = 0;
    TRY(gpu_count(runtime, &count));
    if (ordinal < count)
        return JIT_OK;
    return fail(JIT_ERROR_DEVICE, "there is no device %s:%d; the last is %s:%d",
                backend_names[runtime->kind], ordinal, backend_names[runtime->kind], count - 1);
}

const device *gpu_known_device(gpu_runtime *runtime, uint64_t identity) {
    const device *d = runtime->devices;
    while (d && d->identity != identity)
        d = d->next;
    return d;
}

static jit_status describe(gpu_runtime *runtime, device *d) {
    int units = 0;
    TRY(gpu_check(runtime, runtime->device_name(d->name, sizeof d->name - 1, d->ordinal),
                  "name a device"));
    TRY(gpu_check(runtime, runtime->attribute(&units, runtime->units_attribute, d->ordinal),
                  "describe a device"));
    d->units = (unsigned)MAX(units, 1);
    TRY(runtime->describe_target(d));
    d->lanes = (int64_t)d->units * d->target.family->tuning->lanes_per_unit;
    return JIT_OK;
}

jit_status gpu_add_device(gpu_runtime *runtime, device found, const device **added) {
    device *d = malloc(sizeof *d);
    if (!d)
        return fail_memory();
    *d = found;
    d->backend = backends[runtime->kind];
    lock_take(LOCK_DEVICES);
    *added = gpu_known_device(runtime, d->identity);
    jit_status status = *added ? JIT_OK : describe(runtime, d);
    bool keep = status == JIT_OK && !*added;
    if (keep) {
        d->next = runtime->devices;
        *added = d;
        runtime->devices = d;
    }
    lock_drop(LOCK_DEVICES);
    if (!keep)
        free(d);
    return status;
}

// Makes a call that has nothing to do with any graph that is being captured, on this thread or
// another. Unless the runtime is told so, it refuses the call and spoils those captures.
#define BESIDE_CAPTURES(runtime, call)                                                             \
    ({                                                                                             \
        gpu_capture_mode mode = GPU_CAPTURE_RELAXED;                                               \
        gpu_result outcome = (runtime)->swap_capture_mode(&mode);                                  \
        if (!outcome) {                                                                            \
            outcome = (call);                                                                      \
            (runtime)->swap_capture_mode(&mode);                                                   \
        }                                                                                          \
        outcome;                                                                                   \
    })

jit_status gpu_alloc(const device *d, size_t bytes, void **memory) {
    const gpu_runtime *runtime = runtime_of(d);
    return gpu_check(runtime, BESIDE_CAPTURES(runtime, runtime->alloc(memory, bytes)),
                     "allocate memory");
}

jit_status gpu_release(const device *d, void *memory) {
    const gpu_runtime *runtime = runtime_of(d);
    return gpu_check(runtime, BESIDE_CAPTURES(runtime, runtime->release(memory)), "free memory");
}

// By default the pool returns all its free memory at each wait for the device, and the next launch
// would pay to map it again. A larger setting of the program's own is left alone.
static gpu_result have_pool_keep(const gpu_runtime *runtime, int ordinal) {
    uint64_t kept = 0, wanted = 64 << 20;
    gpu_pool pool = NULL;
    gpu_result result =
        runtime->pool(&pool, ordinal) ?: runtime->pool_get(pool, GPU_POOL_KEPT_BYTES, &kept);
    return result || kept >= wanted ? result
                                    : runtime->pool_set(pool, GPU_POOL_KEPT_BYTES, &wanted);
}

jit_status gpu_borrow(const device *d, size_t bytes, void *stream, void **memory) {
    gpu_runtime *runtime = runtime_of(d);
    if (!runtime->has_borrowed[d->ordinal] &&
        !atomic_exchange(&runtime->has_borrowed[d->ordinal], true))
        gpu_forget(runtime, BESIDE_CAPTURES(runtime, have_pool_keep(runtime, d->ordinal)));
    return gpu_check(runtime, BESIDE_CAPTURES(runtime, runtime->borrow(memory, bytes, stream)),
                     "allocate scratch memory");
}

void gpu_give_back(const device *d, void *memory, void *stream) {
    const gpu_runtime *runtime = runtime_of(d);
    gpu_forget(runtime, BESIDE_CAPTURES(runtime, runtime->give_back(memory, stream)));
}

jit_status gpu_copy(const device *d, void *to, const void *from, size_t bytes) {
    const gpu_runtime *runtime = runtime_of(d);
    if (gpu_is_capturing(d, NULL))
        return fail(JIT_ERROR_ARGUMENT,
                    "a copy needs the default stream, which cannot be used while a blocking "
                    "stream is captured");
    TRY(gpu_check(runtime, BESIDE_CAPTURES(runtime, runtime->start_copy(to, from, bytes)),
                  "copy memory"));
    return gpu_sync(d, NULL);
}

jit_status gpu_sync(const device *d, void *stream) {
    const gpu_runtime *runtime = runtime_of(d);
    return gpu_check(runtime, BESIDE_CAPTURES(runtime, runtime->sync(stream)),
                     "finish a stream's work");
}

bool gpu_is_capturing(const device *d, void *stream) {
    const gpu_runtime *runtime = runtime_of(d);
    gpu_capture_status status = 0;
    gpu_result result = gpu_forget(runtime, runtime->is_capturing(stream, &status));
    // The default stream answers with an error while a stream that it would wait for is captured.
    return result ? result == GPU_ERROR_CAPTURE_IMPLICIT : status != 0;
}

jit_status gpu_load(const device *d, slice code, void **module) {
    const gpu_runtime *runtime = runtime_of(d);
    return gpu_check(runtime, BESIDE_CAPTURES(runtime, runtime->load(module, code.data)),
                     "load a module");
}

void gpu_unload(const device *d, void *module) {
    const gpu_runtime *runtime = runtime_of(d);
    gpu_forget(runtime, BESIDE_CAPTURES(runtime, runtime->unload(module)));
}

jit_status gpu_find_function(const device *d, void *module, const char *name, unsigned shared_bytes,
                             void **function) {
    (void)shared_bytes;
    if (gpu_check(runtime_of(d), runtime_of(d)->function(function, module, name), "find it") ==
        JIT_OK)
        return JIT_OK;
    return fail(JIT_ERROR_DEVICE, "no kernel named '%s' in the module: %s", name, jit_last_error());
}

jit_status gpu_launch(const device *d, const device_launch *l) {
    const gpu_runtime *runtime = runtime_of(d);
    return gpu_check(runtime,
                     runtime->launch(l->function, l->grid[0], l->grid[1], l->grid[2], l->block[0],
                                     l->block[1], l->block[2], l->shared_bytes, l->stream,
                                     l->arguments, NULL),
                     "launch a kernel");
}
