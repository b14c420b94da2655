// What can be worked out before a kernel runs. It lets a form cover every case and still cost only
// what its operands need. No rule changes a result.
#pragma once

#include "expr/graph.h"

// The node to use in place of an op on these typed operands, or NULL.
node *fold(graph *g, op_id op, node *const *args);
