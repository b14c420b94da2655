#include "cuda_double.h"
#include "misuse.h"

#include "device/gpu_symbols.h"

#include <stdint.h>
#include <stdio.h>

#pragma GCC visibility push(default)

enum { INVALID_VALUE = 1, INVALID_CONTEXT = 201, CONTEXT_IS_DESTROYED = 709, NOT_SUPPORTED = 801 };

cuda_double state = {.primary = {{.device = 0}, {.device = 1}}};

// The HIP double covers the code that makes these calls.
#define ANSWER(name, result)                                                                       \
    int name(void) {                                                                               \
        return result;                                                                             \
    }
ANSWER(cuInit, 0)
ANSWER(cuThreadExchangeStreamCaptureMode, 0)
ANSWER(cuGetErrorString, INVALID_VALUE)
ANSWER(cuMemAlloc_v2, NOT_SUPPORTED)
ANSWER(cuMemFree_v2, NOT_SUPPORTED)
ANSWER(cuMemAllocAsync, NOT_SUPPORTED)
ANSWER(cuMemFreeAsync, NOT_SUPPORTED)
ANSWER(cuDeviceGetDefaultMemPool, NOT_SUPPORTED)
ANSWER(cuMemPoolGetAttribute, NOT_SUPPORTED)
ANSWER(cuMemPoolSetAttribute, NOT_SUPPORTED)
ANSWER(cuMemcpy, NOT_SUPPORTED)
ANSWER(cuStreamSynchronize, NOT_SUPPORTED)
ANSWER(cuStreamIsCapturing, NOT_SUPPORTED)
ANSWER(cuLaunchKernel, 0)

int cuDeviceGetCount(int *count) {
    *count = CUDA_DOUBLE_DEVICES;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, (size_t)size, "Double %d", device);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == CUDA_ATTRIBUTE_MINOR ? 6 * device : 8;
    return 0;
}

int cuDevicePrimaryCtxRetain(double_context **context, int device) {
    *context = &state.primary[device];
    (*context)->retained++;
    (*context)->id = (*context)->id ?: ++state.last_id;
    return 0;
}

int cuCtxGetCurrent(double_context **context) {
    *context = state.current;
    return 0;
}

int cuCtxSetCurrent(double_context *context) {
    state.current = context;
    return 0;
}

int cuCtxGetId(const double_context *context, unsigned long long *id) {
    context = context ?: state.current;
    if (!context)
        return INVALID_CONTEXT;
    *id = context->id;
    return *id ? 0 : CONTEXT_IS_DESTROYED;
}

int cuCtxGetDevice(int *device) {
    *device = state.current->device;
    return 0;
}

// A module's handle is the ID of its context.
int cuModuleLoadData(uintptr_t *module, const void *code) {
    *module = state.current->id;
    state.modules++;
    return code ? 0 : INVALID_VALUE;
}

int cuModuleUnload(uintptr_t module) {
    if (module != state.current->id)
        misuse("a module was unloaded outside its context");
    state.modules--;
    return 0;
}

int cuModuleGetFunction(uintptr_t *function, uintptr_t module, const char *name) {
    *function = module;
    return name ? 0 : INVALID_VALUE;
}

int cuFuncGetAttribute(int *value, int attribute, uintptr_t function) {
    *value = state.shared_limit;
    return function && attribute == CUDA_FUNCTION_SHARED_LIMIT ? 0 : INVALID_VALUE;
}

int cuFuncSetAttribute(uintptr_t function, int attribute, int value) {
    state.shared_limit = value;
    return function && attribute == CUDA_FUNCTION_SHARED_LIMIT ? 0 : INVALID_VALUE;
}

int cuDriverGetVersion(int *version) {
    *version = state.driver_version;
    return 0;
}

int cuLaunchKernelEx(const cuda_launch_config *config) {
    state.overlapped += config->attribute_count == 1 &&
                        config->attributes->id == CUDA_LAUNCH_MAY_OVERLAP &&
                        config->attributes->value[0] == 1;
    return 0;
}
