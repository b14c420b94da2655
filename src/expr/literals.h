// What an expression of integer literals stands for. It is worked out exactly, so that it has one
// value whatever type its context gives it.
#pragma once

#include "expr/graph.h"

// Fills in what is known of a weak integer, from its operands as they were written.
void literal_note(node *weak, node *const *operands);

// The narrowest integer type, from `type` on, that holds the value. Fails if there is none.
jit_dtype literal_type(graph *g, const node *weak, jit_dtype type);
// The value as one literal, where its steps would wrap or round in this type. Otherwise NULL.
node *literal_exact(graph *g, const node *weak, jit_dtype type);

// Whether the op gives the same low bits for a literal that has wrapped as for the true one.
bool literal_may_wrap(op_id op);

// These are false of any node but a weak integer.
static inline bool literal_is_bounded(const node *n) {
    return n->weak && n->waiting->bounded;
}

static inline bool literal_is_known(const node *n) {
    return literal_is_bounded(n) && n->waiting->low == n->waiting->high;
}

// It is, or may be chosen to be, below zero.
static inline bool literal_is_negative(const node *n) {
    return literal_is_bounded(n) && n->waiting->low < 0;
}
