// A kernel while it is parsed and differentiated. A program is what is kept of it.
#pragma once

#include "expr/parser.h"
#include "expr/program.h"

typedef struct derivation derivation;

typedef struct {
    workspace w;
    slice text;
    jit_dtype bare_type;          // of a bare expression, or of all of a definition's open types
    const jit_dtype *given_types; // for each input whose type is open
    bool is_stored; // the text is canonical, so the limits on what users write do not apply
    const derivation *derivations; // the last word before the text, or NULL
    const char *forward;           // the text after those words
    parser reader;                 // as the last reading of that text left it

    const char *name, *canonical;
    jit_parameter inputs[JIT_MAX_TENSORS], outputs[JIT_MAX_TENSORS], scalars[JIT_MAX_SCALARS];
    size_t input_count, output_count, scalar_count, gradient_count;
    graph g;
    node *results[MAX_RESULTS];
    size_t result_count; // set by the last pass; until then there is one for each output

    // As in a program, but that `column_multiple` is less one.
    operand_form input_forms[JIT_MAX_TENSORS], output_forms[JIT_MAX_TENSORS];
    operand_view views[MAX_VIEWS];
    size_t view_count, written_inputs;
    bool has_two_lengths, needs_columns, needs_rows;
    unsigned column_multiple;
    uint32_t open_inputs;
    const char *closed_text;
} draft;

// The input's node, in its stored type.
node *draft_input(draft *k, size_t input);

// Makes the graph afresh, under these rules. The inputs move up by `shift`.
void draft_rebuild(draft *k, const graph_rules *rules, size_t shift);
// Copies the signature, and the nodes that the results need, into one allocation.
program *draft_finish(draft *d);
