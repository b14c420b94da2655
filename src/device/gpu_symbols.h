// The functions of the HIP runtime and the CUDA driver. Each returns gpu_result, zero for success.
// The includer defines the gpu_* types, so that a test can check this list against real headers.
#pragma once

// X(field, HIP's name, CUDA's name, parameters): the same call under two names
#define GPU_SYMBOLS(X)                                                                             \
    X(init, hipInit, cuInit, (unsigned))                                                           \
    X(device_count, hipGetDeviceCount, cuDeviceGetCount, (int *))                                  \
    X(device_name, hipDeviceGetName, cuDeviceGetName, (char *, int, int))                          \
    X(attribute, hipDeviceGetAttribute, cuDeviceGetAttribute, (int *, gpu_attribute, int))         \
    X(alloc, hipMalloc, cuMemAlloc_v2, (gpu_memory *, size_t))                                     \
    X(release, hipFree, cuMemFree_v2, (gpu_memory))                                                \
    X(borrow, hipMallocAsync, cuMemAllocAsync, (gpu_memory *, size_t, gpu_stream))                 \
    X(give_back, hipFreeAsync, cuMemFreeAsync, (gpu_memory, gpu_stream))                           \
    X(pool, hipDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool, (gpu_pool *, int))              \
    X(pool_get, hipMemPoolGetAttribute, cuMemPoolGetAttribute,                                     \
      (gpu_pool, gpu_pool_attribute, void *))                                                      \
    X(pool_set, hipMemPoolSetAttribute, cuMemPoolSetAttribute,                                     \
      (gpu_pool, gpu_pool_attribute, void *))                                                      \
    X(sync, hipStreamSynchronize, cuStreamSynchronize, (gpu_stream))                               \
    X(is_capturing, hipStreamIsCapturing, cuStreamIsCapturing, (gpu_stream, gpu_capture_status *)) \
    X(swap_capture_mode, hipThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode,    \
      (gpu_capture_mode *))                                                                        \
    X(load, hipModuleLoadData, cuModuleLoadData, (gpu_module *, const void *))                     \
    X(unload, hipModuleUnload, cuModuleUnload, (gpu_module))                                       \
    X(function, hipModuleGetFunction, cuModuleGetFunction,                                         \
      (gpu_function *, gpu_module, const char *))                                                  \
    X(launch, hipModuleLaunchKernel, cuLaunchKernel,                                               \
      (gpu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,         \
       gpu_stream, void **, void **))

// X(result, name, parameters): where they differ
#define HIP_SYMBOLS(X)                                                                             \
    X(const char *, hipGetErrorString, (gpu_result))                                               \
    X(gpu_result, hipGetLastError, (void))                                                         \
    X(gpu_result, hipGetDevice, (int *))                                                           \
    X(gpu_result, hipSetDevice, (int))                                                             \
    X(gpu_result, hipGetDeviceProperties, (gpu_properties *, int))                                 \
    X(gpu_result, hipPointerGetAttribute, (void *, gpu_pointer_attribute, gpu_memory))             \
    X(gpu_result, hipMemcpyAsync, (void *, const void *, size_t, gpu_copy_kind, gpu_stream))

#define HIP_CAPTURE_SYMBOLS(X)                                                                     \
    X(gpu_result, hipRuntimeGetVersion, (int *))                                                   \
    X(gpu_result, hipStreamGetCaptureInfo_v2,                                                      \
      (gpu_stream, gpu_capture_status *, unsigned long long *, gpu_graph *,                        \
       const gpu_graph_node **, size_t *))

// ROCm 5.2 lacks these.
#define HIP_OWNING_SYMBOLS(X)                                                                      \
    X(gpu_result, hipUserObjectCreate,                                                             \
      (gpu_user_object *, void *, void (*)(void *), unsigned, unsigned))                           \
    X(gpu_result, hipGraphRetainUserObject, (gpu_graph, gpu_user_object, unsigned, unsigned))

#define CUDA_SYMBOLS(X)                                                                            \
    X(gpu_result, cuGetErrorString, (gpu_result, const char **))                                   \
    X(gpu_result, cuCtxGetId, (gpu_context, unsigned long long *))                                 \
    X(gpu_result, cuCtxGetCurrent, (gpu_context *))                                                \
    X(gpu_result, cuCtxSetCurrent, (gpu_context))                                                  \
    X(gpu_result, cuCtxGetDevice, (int *))                                                         \
    X(gpu_result, cuDevicePrimaryCtxRetain, (gpu_context *, int))                                  \
    X(gpu_result, cuFuncGetAttribute, (int *, gpu_function_attribute, gpu_function))               \
    X(gpu_result, cuFuncSetAttribute, (gpu_function, gpu_function_attribute, int))                 \
    X(gpu_result, cuDriverGetVersion, (int *))                                                     \
    X(gpu_result, cuLaunchKernelEx, (const gpu_launch_config *, gpu_function, void **, void **))   \
    X(gpu_result, cuMemcpy, (gpu_memory, gpu_memory, size_t))

enum {
    GPU_ERROR_CAPTURE_IMPLICIT = 906,
    GPU_CAPTURE_RELAXED = 2,
    GPU_POOL_KEPT_BYTES = 4,

    HIP_COPY_DEFAULT = 4,
    HIP_ATTRIBUTE_UNITS = 63,
    HIP_POINTER_BUFFER_ID = 7,
    HIP_DESTRUCTOR_UNORDERED = 1,
    HIP_MOVE_TO_GRAPH = 1,
    HIP_FIRST_TO_KEEP_OBJECTS = 60200000, // a runtime version
    // Where gcnArchName is in the properties: ROCm 6 has both layouts, under two names.
    HIP_OLD_PROPERTIES_SIZE = 792,
    HIP_OLD_ARCH_OFFSET = 396,
    HIP_R0600_PROPERTIES_SIZE = 1472,
    HIP_R0600_ARCH_OFFSET = 1160,
    HIP_ARCH_SIZE = 256,

    CUDA_ATTRIBUTE_UNITS = 16,
    CUDA_ATTRIBUTE_MAJOR = 75,
    CUDA_ATTRIBUTE_MINOR = 76,
    CUDA_FUNCTION_SHARED_LIMIT = 8,
    CUDA_LAUNCH_MAY_OVERLAP = 6,
    CUDA_FIRST_FAMILY_TO_OVERLAP = 0x90,
    CUDA_FIRST_TO_CAPTURE_OVERLAP = 12030, // a driver version
};

typedef struct {
    int id;
    _Alignas(8) int value[16];
} cuda_launch_attribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    cuda_launch_attribute *attributes;
    unsigned attribute_count;
} cuda_launch_config;
