// The chain rule, from a draft's results back to its inputs and scalars.
#pragma once

#include "expr/draft.h"

enum { MAX_PARAMETERS = JIT_MAX_TENSORS + JIT_MAX_SCALARS }; // the inputs, then the scalars

// Fills `gradients` for the parameters that are wanted and that some result depends on. The
// incoming gradients are the draft's first inputs, and its graph must expand any op that has no
// derivative of its own.
void adjoints_find(draft *k, const bool is_wanted[MAX_PARAMETERS], node *gradients[MAX_PARAMETERS]);

// adjoint * slope, in the wider of their types, where zero times anything is zero.
node *adjoint_times(graph *g, node *adjoint, node *slope);
