// jit_launch, for a caller that has an allocator of its own.
#pragma once

#include "hipjit.h"

// `get` is called at most once, and only if the launch needs scratch memory. It sets the error if
// it fails.
typedef struct scratch_source {
    jit_status (*get)(struct scratch_source *self, size_t bytes, void **memory);
} scratch_source;

// It checks the call and chooses its variant once, where jit_scratch_bytes would do both again.
jit_status launch_with_scratch_from(jit_kernel *kernel, const jit_call *call,
                                    scratch_source *source);
