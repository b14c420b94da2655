// What the HIP and CUDA back ends share: one implementation over two symbol tables.
#pragma once

#include "base/library.h"
#include "device/device.h"
#include "device/gpu_symbols.h"

#include <stdatomic.h>

typedef int gpu_result, gpu_attribute, gpu_capture_status, gpu_copy_kind;
typedef void *gpu_stream, *gpu_module, *gpu_function, gpu_properties;

typedef struct gpu_runtime {
    backend_kind kind;
    jit_status (*bind_own)(void *library);
    const char *(*describe_error)(gpu_result);
    jit_status (*describe_target)(device *d); // sets `target`
    int units_attribute;

#define FIELD(field, hip_name, cuda_name, parameters) gpu_result(*field) parameters;
    GPU_SYMBOLS(FIELD)
#undef FIELD
    const char *path;
    atomic_int device_total; // zero until the runtime is open and has a device
    _Atomic(const device *) devices;
} gpu_runtime;

extern gpu_runtime hip_runtime, cuda_runtime;
extern const library_search gpu_searches[BACKEND_CPU];

#define GPU_DECLARE(result, name, parameters) static result(*name) parameters;
#define GPU_BIND(result, name, parameters) TRY(gpu_bind(library, #name, (void **)&(name)));
jit_status gpu_bind(void *library, const char *name, void **function);

jit_status gpu_count(gpu_runtime *runtime, int *devices);
jit_status gpu_check_ordinal(gpu_runtime *runtime, int ordinal);
// The record of a device that was seen before, or NULL. HIP goes by ordinal, CUDA by context.
const device *gpu_known_device(gpu_runtime *runtime, int ordinal, void *cuda_context);
jit_status gpu_add_device(gpu_runtime *runtime, int ordinal, void *cuda_context,
                          const device **added);

jit_status gpu_report(const gpu_runtime *runtime, gpu_result result, const char *doing);

static inline jit_status gpu_check(const gpu_runtime *runtime, gpu_result result,
                                   const char *doing) {
    return result ? gpu_report(runtime, result, doing) : JIT_OK;
}

jit_status gpu_alloc(const device *d, size_t bytes, void **memory);
jit_status gpu_release(const device *d, void *memory);
jit_status gpu_sync(const device *d, void *stream);
bool gpu_is_capturing(const device *d, void *stream);
jit_status gpu_load(const device *d, slice code, void **module);
void gpu_unload(const device *d, void *module);
jit_status gpu_find_function(const device *d, void *module, const char *name, unsigned shared_bytes,
                             void **function);
jit_status gpu_launch(const device *d, const device_launch *launch);

#define GPU_BACKEND_CALLS                                                                          \
    .alloc = gpu_alloc, .release = gpu_release, .sync = gpu_sync,                                  \
    .is_capturing = gpu_is_capturing, .load = gpu_load, .unload = gpu_unload, .launch = gpu_launch
