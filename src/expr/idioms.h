// The usual spellings of sigmoid, SiLU, swish, softplus, Mish and small powers, turned into ops
// that are stabler and faster.
#pragma once

#include "expr/graph.h"

// The node to use in place of a float op on these operands, or NULL.
node *idiom_rewrite(graph *g, op_id op, node *const *args);
