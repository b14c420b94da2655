#include "device/gpu.h"
#include "device/hip_scratch.h"

#include <dlfcn.h>
#include <stdalign.h>
#include <string.h>

HIP_SYMBOLS(GPU_DECLARE)
static size_t arch_offset;

static jit_status bind_own(void *library) {
    HIP_SYMBOLS(GPU_BIND)
    TRY(hip_scratch_bind(library));
    void *versioned = dlsym(library, "hipGetDevicePropertiesR0600");
    if (versioned)
        *(void **)&hipGetDeviceProperties = versioned;
    arch_offset = versioned ? HIP_R0600_ARCH_OFFSET : HIP_OLD_ARCH_OFFSET;
    return JIT_OK;
}

static const char *describe_error(gpu_result result) {
    return hipGetErrorString(result);
}

static gpu_result take_last_error(void) {
    return hipGetLastError();
}

// hipMemcpy would spoil every capture in the process, whatever the modes.
static gpu_result start_copy(void *to, const void *from, size_t bytes) {
    return hipMemcpyAsync(to, from, bytes, HIP_COPY_DEFAULT, NULL);
}

// The major and minor numbers would not do: gfx906 and gfx908 share theirs.
static jit_status describe_target(device *d) {
    alignas(max_align_t) char properties[2 * HIP_R0600_PROPERTIES_SIZE] = {0};
    TRY(gpu_check(&hip_runtime, hipGetDeviceProperties(properties, d->ordinal),
                  "describe a device"));
    const char *arch = properties + arch_offset;
    if (target_parse((slice){arch, strnlen(arch, HIP_ARCH_SIZE)}, &d->target) == JIT_OK &&
        d->target.backend == BACKEND_HIP)
        return JIT_OK;
    return fail(JIT_ERROR_DEVICE, "hip:%d reports the unknown target '%.60s'", d->ordinal, arch);
}

gpu_runtime hip_runtime = {.kind = BACKEND_HIP,
                           .bind_own = bind_own,
                           .describe_error = describe_error,
                           .take_last_error = take_last_error,
                           .start_copy = start_copy,
                           .describe_target = describe_target,
                           .units_attribute = HIP_ATTRIBUTE_UNITS};

static jit_status count(int *devices) {
    return gpu_count(&hip_runtime, devices);
}

static jit_status device_at(int ordinal, const device **d) {
    *d = gpu_known_device(&hip_runtime, ordinal);
    return *d ? JIT_OK
              : gpu_add_device(&hip_runtime, (device){.identity = ordinal, .ordinal = ordinal}, d);
}

static jit_status enter(int ordinal, device_visit *visit) {
    int current = 0;
    *visit = (device_visit){0};
    TRY(gpu_check_ordinal(&hip_runtime, ordinal));
    TRY(gpu_check(&hip_runtime, hipGetDevice(&current), "name the current device"));
    TRY(device_at(current, &visit->device));
    if (ordinal < 0 || ordinal == current)
        return JIT_OK;
    const device *previous = visit->device;
    TRY(device_at(ordinal, &visit->device));
    TRY(gpu_check(&hip_runtime, hipSetDevice(ordinal), "change device"));
    visit->previous = previous;
    return JIT_OK;
}

static void leave(const device_visit *visit) {
    gpu_forget(&hip_runtime, hipSetDevice(visit->previous->ordinal));
}

// HIP numbers its allocations from 1, and writes only 32 bits.
static uint64_t allocation_id(void *memory) {
    uint64_t id = 0;
    gpu_forget(&hip_runtime, hipPointerGetAttribute(&id, HIP_POINTER_BUFFER_ID, memory));
    return id;
}

const backend hip_backend = {.count = count,
                             .enter = enter,
                             .leave = leave,
                             .release = gpu_release,
                             .borrow = hip_scratch_borrow,
                             .give_back = hip_scratch_give_back,
                             .allocation_id = allocation_id,
                             .unload = gpu_unload,
                             .function = gpu_find_function,
                             .launch = gpu_launch,
                             GPU_BACKEND_CALLS};
