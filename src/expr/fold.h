// What can be worked out before a kernel runs. It lets a form cover every case and still cost only
// what its operands need. No rule changes a result.
#pragma once

#include "expr/graph.h"

// The node to use in place of an op on these typed operands, or NULL. Only when `lowering` may it
// be one that has no derivative.
node *fold(graph *g, op_id op, node *const *args, bool lowering);
