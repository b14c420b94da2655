// What the library declares for itself, against the HIP headers that Debian ships.
#define __HIP_PLATFORM_AMD__ // NOLINT(bugprone-reserved-identifier): the headers' own switch
#include "compiler/rtc_symbols.h"
#include "device/gpu_symbols.h"

#include <criterion/criterion.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

typedef hipError_t gpu_result;
typedef hipDeviceAttribute_t gpu_attribute;
typedef hipStreamCaptureStatus gpu_capture_status;
typedef hipStreamCaptureMode gpu_capture_mode;
typedef hipDeviceptr_t gpu_memory;
typedef hipMemcpyKind gpu_copy_kind;
typedef hipPointer_attribute gpu_pointer_attribute;
typedef hipMemPool_t gpu_pool;
typedef hipMemPoolAttr gpu_pool_attribute;
typedef hipStream_t gpu_stream;
typedef hipModule_t gpu_module;
typedef hipFunction_t gpu_function;
typedef hipDeviceProp_t gpu_properties;
typedef hiprtcProgram rtc_program;

#define CHECK(result, name, parameters)                                                            \
    cr_expect(__builtin_types_compatible_p(__typeof__(&name), result(*) parameters), "%s", #name);

Test(headers, the_prototypes_are_the_headers){
#define CHECK_RUNTIME(field, hip_name, cuda_name, parameters)                                      \
    CHECK(hipError_t, hip_name, parameters)
#define CHECK_RTC(field, hip_name, cuda_name, parameters) CHECK(hiprtcResult, hip_name, parameters)
    GPU_SYMBOLS(CHECK_RUNTIME) HIP_SYMBOLS(CHECK) RTC_SYMBOLS(CHECK_RTC)}

Test(headers, ints_and_pointers_can_stand_for_their_types) {
    const size_t enums[] = {sizeof(gpu_result),           sizeof(gpu_attribute),
                            sizeof(gpu_capture_status),   sizeof(gpu_capture_mode),
                            sizeof(gpu_copy_kind),        sizeof(hiprtcResult),
                            sizeof(gpu_pointer_attribute)};
    const size_t handles[] = {sizeof(gpu_stream), sizeof(gpu_module), sizeof(gpu_function),
                              sizeof(rtc_program)};
    for (size_t i = 0; i < sizeof enums / sizeof *enums; i++)
        cr_expect(enums[i] == sizeof(int));
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++)
        cr_expect(handles[i] == sizeof(void *));
}

Test(headers, the_numbers_are_the_headers) {
    cr_expect((int)HIP_COPY_DEFAULT == hipMemcpyDefault);
    cr_expect((int)HIP_ATTRIBUTE_UNITS == hipDeviceAttributeMultiprocessorCount);
    cr_expect((int)HIP_POINTER_BUFFER_ID == HIP_POINTER_ATTRIBUTE_BUFFER_ID);
    cr_expect((int)GPU_ERROR_CAPTURE_IMPLICIT == hipErrorStreamCaptureImplicit);
    cr_expect((int)GPU_CAPTURE_RELAXED == hipStreamCaptureModeRelaxed);
    cr_expect(hipStreamCaptureStatusNone == 0 && hipSuccess == 0 && HIPRTC_SUCCESS == 0);
    cr_expect(HIP_OLD_PROPERTIES_SIZE == sizeof(hipDeviceProp_t));
    cr_expect(HIP_OLD_ARCH_OFFSET == offsetof(hipDeviceProp_t, gcnArchName));
    cr_expect(HIP_ARCH_SIZE == sizeof((hipDeviceProp_t *)0)->gcnArchName);
}
