// A program reduced to ops that are C code or vendor functions.
#pragma once

#include "expr/program.h"

typedef struct {
    workspace w;
    node_order order;           // an op's `bits` is the form_use chosen for it
    node *results[MAX_RESULTS]; // in the outputs' own types, or OP_STORE nodes
    unsigned cost;              // roughly, instructions for one element
} lowered;

// The program is only read. `out` must be freed, after a failure too.
jit_status program_lower(const program *p, bool for_cpu, lowered *out);
// The same for a kernel with levels, whose lanes take vectors of 2^`vector_bits` elements. With
// `reads_once`, a row's maximum and its sum of exponentials come from one reading of it.
jit_status program_lower_levels(const program *p, bool for_cpu, unsigned vector_bits,
                                bool reads_once, lowered *out);
// Roughly, the instructions that a lowered node takes.
unsigned lowered_cost(const node *n);
// A value, as an output of this type holds it.
node *lower_for_store(graph *g, node *value, jit_dtype type);
void lowered_free(lowered *l);
