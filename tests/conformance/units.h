// A job that is small for its GPU gets one element to a lane, so tests of modest size would never
// reach the vector paths of a large one.
#pragma once

#include "jit/kernel.h"
#include "plan/plan.h"

// Plans later launches as if the kernel's device were a GPU with this many compute units: with
// none, no job is small. Returns the number it had.
static inline unsigned pretend_units(const jit_kernel *kernel, unsigned units) {
    const placement *p = kernel->placements;
    unsigned before = p->device->units;
    ((device *)p->device)->units = units;
    ((device *)p->device)->lanes = (int64_t)units * GPU_LANES_PER_UNIT;
    return before;
}

// The CPU is given other tiles and runs than a GPU is, but its code can do either. Plans its later
// launches as for this back end. A GPU must keep its own, by which it finds its runtime.
static inline void pretend_backend(const jit_kernel *kernel, backend_kind backend) {
    const placement *p = kernel->placements;
    ((device *)p->device)->target.backend = backend;
}
