// A kernel as the compiler sees it: a signature, and a DAG with one result for each output.
#pragma once

#include "expr/graph.h"

enum { MAX_KERNEL_TEXT = 64 * 1024 };

enum { CUT_IN_HALVES = 1, CUT_IN_PAIRS = 2 };

// What shape an operand has.
typedef struct {
    level level;
    // It is indexed along its first axis: a list of values if it is per tensor, or else of rows.
    bool is_table;
    bool is_short; // its row is the shorter of the kernel's two
    uint8_t cuts;  // how the code takes its long row apart
} operand_form;

// An operand as the code of a kernel with levels sees it, along the job's shorter row. The `bits`
// of an OP_VIEW or OP_STORE are twice its view's index, plus one for the odd element of a pair.
typedef struct {
    uint8_t operand;
    uint8_t up_bits, down_bits; // it has 2^up_bits elements for every 2^down_bits columns
    bool is_second_half;
} operand_view;

enum { MAX_VIEWS = 3 * JIT_MAX_TENSORS, MAX_RESULTS = 2 * JIT_MAX_TENSORS };
// The `bits` of an OP_TABLE_FACT are its operand times FACT_COUNT, plus one of these.
enum { FACT_ADDRESS, FACT_STEP, FACT_LENGTH, FACT_COUNT };

typedef struct {
    const char *name;
    const jit_parameter *inputs, *outputs, *scalars;
    size_t input_count, output_count, scalar_count;
    size_t gradient_count; // how many of the inputs, from the first, are incoming gradients
    jit_dtype real;        // the float compute type
    node_order order;
    node *const *results; // in their compute types, before they are stored; or OP_STORE nodes
    size_t result_count;

    const operand_form *forms; // the inputs', then the outputs'
    const operand_view *views; // none in a kernel that is elementwise
    size_t view_count;
    bool has_two_lengths;
    bool needs_columns, needs_rows; // it has a reduction that is an error over none
    bool has_row_structure;         // or else its axes can be merged as an elementwise kernel's are
    unsigned column_multiple;       // of the shorter row, so that no group spans the two halves

    // Where types were left open: a bit for each of the `written_inputs` that has one, and the text
    // with the types that were given to them.
    uint32_t open_inputs;
    size_t written_inputs;
    const char *closed_text;
    // The kernel, whatever its spelling and names, as text that parses to the same DAG. Packs are
    // keyed by it, so it must not change between releases.
    const char *canonical;
} program;

// The words that may stand before a kernel's text to ask for a derived kernel. A list of
// inputs may follow the first three, by name or position: "backward[x, 2]".
#define BACKWARD "backward"
#define VALUE_AND_GRAD "value_and_grad"
#define BACKWARD_FROM_SAVED "backward_from_saved"
#define VALUE_AND_SAVED "value_and_saved"
#define BACKWARD_FROM_OUTPUT "backward_from_output"

// The text is a bare expression of the given type, or a definition whose open types all take it.
// With JIT_NO_DTYPE it is a definition, and any open types get stand-ins that let it be checked.
// `origin` may be NULL. Gives NULL on an error.
program *program_parse(slice text, jit_dtype type, const text_origin *origin);
// A definition, in which each open type takes that of its input here. The types are those of the
// inputs as written, before any derivation.
program *program_parse_for(slice text, const jit_dtype input_types[JIT_MAX_TENSORS]);
// Reads a program's `canonical`, from this release or an earlier one, with the meaning it had. Such
// text may be far longer than what was written. Gives NULL on an error.
program *program_parse_stored(slice canonical);
void program_free(program *p);

// The operands are the inputs, then the outputs.
static inline const jit_parameter *program_operand(const program *p, size_t operand) {
    return operand < p->input_count ? &p->inputs[operand] : &p->outputs[operand - p->input_count];
}

static inline bool program_has_levels(const program *p) {
    return p->view_count != 0;
}

// Whether the text is meant as a definition, sound or not.
bool program_is_definition(slice text);
