// Devices: one interface over HIP, CUDA and the CPU.
#pragma once

#include "base/target.h"

// A place where modules load: a HIP device, a CUDA context, or the CPU. The record lasts as long as
// the process.
typedef struct device {
    const struct backend *backend;
    target target;
    char name[256];
    int ordinal;
    unsigned units;    // compute units, multiprocessors or usable CPUs
    int64_t lanes;     // about how many it runs at once: a job of no more is mostly waiting
    uint64_t identity; // HIP's ordinal, or the ID of a CUDA context, which is never reused
    void *cuda_context;
    const struct device *next;
} device;

typedef struct {
    void *function;
    unsigned grid[3], block[3], shared_bytes;
    void **arguments; // a pointer to each of the function's parameters
    void *stream;
    bool starts_early; // as the kernel before it drains: see `can_start_early`
    uint64_t elements; // lets the CPU decide how many threads are worth starting
} device_launch;

// While a visit lasts, `device` is the calling thread's current one.
typedef struct {
    const device *device;
    const device *previous; // to go back to, if it was another
} device_visit;

// Every call after `enter` needs a visit to be open.
typedef struct backend {
    // Opens the runtime, and fails unless it has a device.
    jit_status (*count)(int *devices);
    // A negative ordinal means the thread's current device.
    jit_status (*enter)(int ordinal, device_visit *visit);
    void (*leave)(const device_visit *visit);

    jit_status (*alloc)(const device *d, size_t bytes, void **memory);
    jit_status (*release)(const device *d, void *memory);
    // Memory for work that is queued on the stream between the two calls. Neither waits, and both
    // can be captured in a graph.
    jit_status (*borrow)(const device *d, size_t bytes, void *stream, void **memory);
    void (*give_back)(const device *d, void *memory, void *stream);
    // Differs once a reset has freed the memory, even if its address is in use again. NULL where
    // memory lasts as long as its device.
    uint64_t (*allocation_id)(void *memory);
    jit_status (*copy)(const device *d, void *to, const void *from, size_t bytes);
    jit_status (*sync)(const device *d, void *stream);
    bool (*is_capturing)(const device *d, void *stream);

    // The code must stay where it is until the module is unloaded.
    jit_status (*load)(const device *d, slice code, void **module);
    void (*unload)(const device *d, void *module);
    // `shared_bytes` is the most that any launch of the function will ask for.
    jit_status (*function)(const device *d, void *module, const char *name, unsigned shared_bytes,
                           void **function);
    // Whether generated kernels may start before the one ahead of them has ended. They then wait
    // for it by themselves. NULL where none can.
    bool (*can_start_early)(const device *d);
    jit_status (*launch)(const device *d, const device_launch *launch);
} backend;

extern const backend hip_backend, cuda_backend, cpu_backend;
extern const backend *const backends[BACKEND_COUNT];

static inline void device_leave(const device_visit *visit) {
    if (visit->previous)
        visit->device->backend->leave(visit);
}
