// Running kernels on host arrays, on whichever device the kernel's context has.
#pragma once

#include "hipjit.h"

// Every operand is `count` contiguous elements. `context` is the kernel's, or NULL for the default.
void run_dense(jit_context *context, jit_kernel *kernel, const void *const *inputs,
               void *const *outputs, size_t count, const jit_scalar *scalars);

// SplitMix64: the same numbers from the same seed everywhere.
uint64_t random_next(uint64_t *state);
// From `low` to `high`, both included.
int64_t random_between(uint64_t *state, int64_t low, int64_t high);
// From 0 up to 1.
double random_unit(uint64_t *state);
