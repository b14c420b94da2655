// What the HIP and CUDA back ends share: one implementation over two symbol tables.
#pragma once

#include "base/library.h"
#include "base/search.h"
#include "device/device.h"
#include "device/gpu_symbols.h"

#include <stdatomic.h>

enum { GPU_MAX_DEVICES = 256 };

typedef int gpu_result, gpu_attribute, gpu_function_attribute, gpu_capture_status, gpu_capture_mode,
    gpu_copy_kind, gpu_pointer_attribute, gpu_pool_attribute;
typedef void *gpu_context, *gpu_stream, *gpu_module, *gpu_function, *gpu_memory, *gpu_pool,
    *gpu_graph, *gpu_graph_node, *gpu_user_object, gpu_properties;
typedef cuda_launch_config gpu_launch_config;

typedef struct gpu_runtime {
    backend_kind kind;
    jit_status (*bind_own)(void *library);
    const char *(*describe_error)(gpu_result);
    gpu_result (*take_last_error)(void); // NULL if the runtime keeps none
    gpu_result (*start_copy)(void *to, const void *from, size_t bytes); // on the default stream
    jit_status (*describe_target)(device *d);                           // sets `target`
    int units_attribute;

#define FIELD(field, hip_name, cuda_name, parameters) gpu_result(*field) parameters;
    GPU_SYMBOLS(FIELD)
#undef FIELD
    const char *path;
    char reason[80];         // why that one was chosen
    atomic_int device_total; // zero until the runtime is open and has a device
    bool is_inherited;       // it was opened before a fork, and this is the child
    _Atomic(const device *) devices;
    atomic_bool has_borrowed[GPU_MAX_DEVICES];
} gpu_runtime;

extern gpu_runtime hip_runtime, cuda_runtime;
extern const library_search gpu_searches[BACKEND_CPU];

#define GPU_DECLARE(result, name, parameters) static result(*name) parameters;
#define GPU_BIND(result, name, parameters) TRY(gpu_bind(library, #name, (void **)&(name)));
jit_status gpu_bind(void *library, const char *name, void **function);

jit_status gpu_count(gpu_runtime *runtime, int *devices);
jit_status gpu_check_ordinal(gpu_runtime *runtime, int ordinal);
// The record of a device that was seen before, or NULL.
const device *gpu_known_device(gpu_runtime *runtime, uint64_t identity);
// `found` has the identity, the ordinal and any context.
jit_status gpu_add_device(gpu_runtime *runtime, device found, const device **added);

// For a result that is not reported. ROCm 7 keeps a thread's last failure until it is asked for, so
// a host such as PyTorch would take ours for that of its own next launch.
gpu_result gpu_forget(const gpu_runtime *runtime, gpu_result result);
jit_status gpu_report(const gpu_runtime *runtime, gpu_result result, const char *doing);

static inline jit_status gpu_check(const gpu_runtime *runtime, gpu_result result,
                                   const char *doing) {
    return result ? gpu_report(runtime, result, doing) : JIT_OK;
}

jit_status gpu_alloc(const device *d, size_t bytes, void **memory);
jit_status gpu_release(const device *d, void *memory);
jit_status gpu_borrow(const device *d, size_t bytes, void *stream, void **memory);
void gpu_give_back(const device *d, void *memory, void *stream);
jit_status gpu_copy(const device *d, void *to, const void *from, size_t bytes);
jit_status gpu_sync(const device *d, void *stream);
bool gpu_is_capturing(const device *d, void *stream);
jit_status gpu_load(const device *d, slice code, void **module);
void gpu_unload(const device *d, void *module);
jit_status gpu_find_function(const device *d, void *module, const char *name, unsigned shared_bytes,
                             void **function);
jit_status gpu_launch(const device *d, const device_launch *launch);

#define GPU_BACKEND_CALLS                                                                          \
    .alloc = gpu_alloc, .copy = gpu_copy, .sync = gpu_sync, .is_capturing = gpu_is_capturing,      \
    .load = gpu_load
