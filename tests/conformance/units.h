// A job that is small for its GPU gets one element to a lane, so tests of modest size would never
// reach the vector paths of a large one.
#pragma once

#include "jit/load.h"

enum { LANES_PER_UNIT = 2048 };

// Plans the kernel's later launches as for a GPU with this many compute units: with none, no job is
// small.
static inline void pretend_units(const jit_kernel *kernel, unsigned units) {
    placement *p = kernel->placements;
    p->machine.units = units;
    p->machine.lanes = (int64_t)units * LANES_PER_UNIT;
}

// The CPU is given other tiles and runs than a GPU is, but its code can do either. Plans the
// kernel's later launches as for gfx942, with a cache in proportion to its units.
static inline void pretend_gpu(const jit_kernel *kernel) {
    static target_family family;
    placement *p = kernel->placements;
    family = *family_of(BACKEND_HIP, 0x942);
    family.cache_bytes = 200 * p->machine.lanes;
    p->machine.family = &family;
}
