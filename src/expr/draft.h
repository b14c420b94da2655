// A kernel while it is parsed and differentiated. A program is what is kept of it.
#pragma once

#include "expr/program.h"

typedef struct {
    workspace w;
    bool is_stored; // the text is canonical, so the limits on what users write do not apply
    const char *name, *canonical;
    jit_parameter inputs[JIT_MAX_TENSORS], outputs[JIT_MAX_TENSORS], scalars[JIT_MAX_SCALARS];
    size_t input_count, output_count, scalar_count, gradient_count;
    graph g;
    node *results[JIT_MAX_TENSORS];
} draft;

// Copies the signature, and the nodes that the results need, into one allocation.
program *draft_finish(draft *d);
