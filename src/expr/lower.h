// A program reduced to ops that are C code or vendor functions.
#pragma once

#include "expr/program.h"

typedef struct {
    workspace w;
    node_order order;               // an op's `bits` is the form_use chosen for it
    node *results[JIT_MAX_TENSORS]; // in the outputs' own types
    unsigned cost;                  // roughly, instructions for one element
} lowered;

// The program is only read. `out` must be freed, after a failure too.
jit_status program_lower(const program *p, bool for_cpu, lowered *out);
void lowered_free(lowered *l);
