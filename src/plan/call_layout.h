// Checking a call, and making its layout.
#pragma once

#include "plan/layout.h"

// Both refuse operands that overlap in a way that could change the result.
jit_status layout_of_call(const program *p, const jit_call *call, layout *l);
jit_status layout_of_array(const program *p, void *output, const void *input, size_t count,
                           layout *l);

// Fails unless they are as many as the program's, of its types, and of sound ranks and shapes.
jit_status layout_check_inputs(const program *p, const jit_tensor *inputs, size_t count);

// The shape that the inputs broadcast to. It has room for JIT_MAX_RANK axes.
jit_status layout_broadcast(const jit_tensor *inputs, size_t count, int *rank, int64_t *shape);
