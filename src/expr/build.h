// The typing rules: how operands meet, and what type the result has.
#pragma once

#include "expr/graph.h"

// Literals that take the type of their context.
node *build_weak_real(graph *g, double value);
node *build_weak_integer(graph *g, uint64_t value);

// Applies an op to as many operands as it has parameters, converting them as needed. It must
// not be a macro: the parser expands those.
node *build_op(graph *g, op_id op, node *const *args);
#define BUILD(g, op, ...) build_op(g, op, (node *[MAX_ARITY]){__VA_ARGS__})
// The same, as if the op took this domain.
node *build_op_in(graph *g, op_id op, op_domain domain, node *const *args);
// Only converts the operands, into `shape`, and gives the type that they share.
jit_dtype build_operands(graph *g, op_id op, op_domain domain, node *const *args, node *shape);

// Converts to any type. A float becomes an integer by truncating, and saturates.
node *build_convert(graph *g, node *value, jit_dtype type);
// The value in the type that arithmetic on it uses.
node *build_widen(graph *g, node *value);
// A cast as written: converts, then widens.
node *build_cast(graph *g, node *value, jit_dtype type);
// Gives a weak value the type it takes beside one of type `context`, which may be JIT_NO_DTYPE.
node *build_settle(graph *g, node *value, jit_dtype context);

// The type that arithmetic on a stored type uses in this graph.
jit_dtype build_compute_type(const graph *g, jit_dtype stored);
// Another graph's node, rebuilt here over these operands.
node *build_like(graph *g, const node *n, node *const *args);
// The same over `copies`, the copies of what comes before it in `order`.
node *build_copy(graph *g, const node *n, const node_order *order, node *const *copies);
