// The typing rules of the ops that are not elementwise: what level and type each result has.
#pragma once

#include "expr/graph.h"

// Applies an op of catalogue/rows.def that is neither plain nor a macro. `to` is a reduction's
// level. The operands may be weak, and the result may be a tuple.
node *rows_apply(graph *g, op_id op, node *const *args, level to);

// One of the reductions that kernels run, over the values that `over` has.
node *rows_reduce(graph *g, op_id op, node *a, node *b, extent over, level to);
// A position such as OP_COLUMN. At a level of groups, that is the group's first column.
node *rows_position(graph *g, op_id op, extent of);
// One part of halves(v) or pairs(v).
node *rows_cut(graph *g, op_id op, node *v, unsigned part);

node *rows_bitcast(graph *g, node *v, jit_dtype type);
// table[i], in the compute type. Past the table it is zero, or for floats NaN unless `zero`.
node *rows_look_up(graph *g, node *table, node *i, bool zero);
// The value, as the row of an output that `slot` picks.
node *rows_scatter(graph *g, node *v, node *slot);
