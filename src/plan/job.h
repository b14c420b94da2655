// What planning takes and gives. It touches no device: the same job always gives the same launches.
#pragma once

#include "plan/layout.h"
#include "templates/variant.h"

#include <stdalign.h>

// What planning knows of a device.
typedef struct {
    const target_family *family;
    unsigned units; // compute units, multiprocessors or usable CPUs
    int64_t lanes;  // about how many it runs at once: a job of no more is mostly waiting
} machine;

// A checked call, and the code that may run it.
typedef struct {
    const program *program;
    const layout *layout;
    const uint64_t *scalars; // the bits of each of the program's
    const machine *machine;
    const geometry *geometry;
    void *constants; // the variant's memory on the device, if it keeps any
} job;

enum { MAX_ARGUMENT_BYTES = 4096 }; // what every GPU takes

typedef struct {
    unsigned function; // which of the variant's
    unsigned blocks, lanes, shared_bytes;
    uint64_t elements; // that it works on
    size_t size;       // of the arguments
    alignas(16) char arguments[MAX_ARGUMENT_BYTES];
} planned_launch;

// Takes a job's launches in order. A huge job has too many to hold.
typedef struct launch_sink {
    jit_status (*take)(struct launch_sink *sink, const planned_launch *launch);
    // Gives device memory that lasts until the job's launches have run. It is asked at most once,
    // and before any launch is taken.
    jit_status (*scratch)(struct launch_sink *sink, size_t bytes, char **memory);
} launch_sink;

// Starts the arguments as every kernel's start: with the operands' pointers, then the scalars.
void launch_start(planned_launch *launch, const job *j);

static inline void *launch_reserve(planned_launch *launch, size_t size, size_t alignment) {
    size_t start = (launch->size + alignment - 1) & -alignment;
    launch->size = start + size;
    return launch->arguments + start;
}

// Room for the next part of the arguments, whose last member has a record for each operand.
#define LAUNCH_PART(launch, type, operand_count)                                                   \
    ((type *)launch_reserve(                                                                       \
        launch, offsetof(type, operands) + (operand_count) * sizeof((type *)NULL)->operands[0],    \
        alignof(type)))

// The logarithm of the least power of two that is not below `count`.
static inline unsigned bits_to_hold(int64_t count) {
    return count > 1 ? 64 - (unsigned)__builtin_clzll((uint64_t)count - 1) : 0;
}

static inline const tuning *job_tuning(const job *j) {
    return j->machine->family->tuning;
}

static inline bool job_is_on_cpu(const job *j) {
    return j->machine->family->backend == BACKEND_CPU;
}

static inline bool job_outgrows_cache(const job *j, int64_t elements) {
    return elements * job_tuning(j)->cached_bytes > j->machine->family->cache_bytes;
}
