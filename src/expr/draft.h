// A kernel while it is parsed and differentiated. A program is what is kept of it.
#pragma once

#include "expr/parser.h"
#include "expr/program.h"

typedef struct derivation derivation;

typedef struct {
    workspace w;
    slice text;
    jit_dtype bare_type; // JIT_NO_DTYPE for a definition
    bool is_stored;      // the text is canonical, so the limits on what users write do not apply
    const derivation *derivations; // the last word before the text, or NULL
    const char *forward;           // the text after those words
    parser reader;                 // as the last reading of that text left it

    const char *name, *canonical;
    jit_parameter inputs[JIT_MAX_TENSORS], outputs[JIT_MAX_TENSORS], scalars[JIT_MAX_SCALARS];
    size_t input_count, output_count, scalar_count, gradient_count;
    graph g;
    node *results[JIT_MAX_TENSORS];
} draft;

// Makes the graph afresh, under these rules. The inputs move up by `shift`.
void draft_rebuild(draft *k, const graph_rules *rules, size_t shift);
// Copies the signature, and the nodes that the results need, into one allocation.
program *draft_finish(draft *d);
