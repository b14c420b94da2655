// What the library declares for itself, against the CUDA toolkit's header where it is installed.
#include <criterion/criterion.h>

#if __has_include(<cuda.h>)
#include "device/gpu_symbols.h"

#include <cuda.h>

typedef CUresult gpu_result;
typedef CUdevice_attribute gpu_attribute;
typedef CUfunction_attribute gpu_function_attribute;
typedef CUstreamCaptureStatus gpu_capture_status;
typedef CUstreamCaptureMode gpu_capture_mode;
typedef CUcontext gpu_context;
typedef CUmemoryPool gpu_pool;
typedef CUmemPool_attribute gpu_pool_attribute;
typedef CUstream gpu_stream;
typedef CUmodule gpu_module;
typedef CUfunction gpu_function;
typedef CUdeviceptr gpu_memory;
typedef CUlaunchConfig gpu_launch_config;

// The header renames a function whose ABI has changed, and the old name then binds to the old one.
#define SPELLING(name) #name
#define CHECK_BOUND(name, bound, parameters)                                                       \
    cr_expect(__builtin_types_compatible_p(__typeof__(&name), CUresult(*) parameters), "%s",       \
              bound);                                                                              \
    cr_expect_str_eq(SPELLING(name), bound);

Test(cuda_headers, the_prototypes_are_the_headers) {
#define CHECK_SHARED(field, hip_name, name, parameters) CHECK_BOUND(name, #name, parameters)
#define CHECK_OWN(result, name, parameters) CHECK_BOUND(name, #name, parameters)
    GPU_SYMBOLS(CHECK_SHARED);
    CUDA_SYMBOLS(CHECK_OWN);
}

Test(cuda_headers, the_numbers_are_the_headers) {
    cr_expect(sizeof(CUdeviceptr) == sizeof(void *));
    cr_expect((int)GPU_ERROR_CAPTURE_IMPLICIT == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    cr_expect((int)GPU_CAPTURE_RELAXED == CU_STREAM_CAPTURE_MODE_RELAXED);
    cr_expect((int)CUDA_ATTRIBUTE_UNITS == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    cr_expect((int)CUDA_ATTRIBUTE_MAJOR == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    cr_expect((int)CUDA_ATTRIBUTE_MINOR == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    cr_expect((int)CUDA_FUNCTION_SHARED_LIMIT == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    cr_expect(CU_STREAM_CAPTURE_STATUS_NONE == 0 && CUDA_SUCCESS == 0);
    cr_expect((int)CUDA_LAUNCH_MAY_OVERLAP ==
              CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
}

Test(cuda_headers, a_launch_is_laid_out_as_in_the_header) {
    cr_expect(sizeof(cuda_launch_attribute) == sizeof(CUlaunchAttribute));
    cr_expect(offsetof(cuda_launch_attribute, value) == offsetof(CUlaunchAttribute, value));
    cr_expect(sizeof(cuda_launch_config) == sizeof(CUlaunchConfig));
#define CHECK_FIELD(ours, theirs)                                                                  \
    cr_expect(offsetof(cuda_launch_config, ours) == offsetof(CUlaunchConfig, theirs))
    CHECK_FIELD(block, blockDimX);
    CHECK_FIELD(shared_bytes, sharedMemBytes);
    CHECK_FIELD(stream, hStream);
    CHECK_FIELD(attributes, attrs);
    CHECK_FIELD(attribute_count, numAttrs);
}
#else
Test(cuda_headers, are_installed) {
    cr_skip_test("skipped: it needs the CUDA toolkit's cuda.h");
}
#endif
