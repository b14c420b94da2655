// A kernel as the compiler sees it: a signature, and a DAG with one result for each output.
#pragma once

#include "expr/graph.h"

enum { MAX_KERNEL_TEXT = 64 * 1024 };

typedef struct {
    const char *name;
    const jit_parameter *inputs, *outputs, *scalars;
    size_t input_count, output_count, scalar_count;
    size_t gradient_count; // how many of the inputs, from the first, are incoming gradients
    jit_dtype real;        // the float compute type
    node_order order;
    node *const *results; // in their compute types, before they are stored
    // The kernel, whatever its spelling and names, as text that parses to the same DAG. Packs are
    // keyed by it, so it must not change between releases.
    const char *canonical;
} program;

// The words that may stand before a kernel's text to ask for a derived kernel. A list of
// inputs may follow the first and the last, by name or position: "backward[x, 2]".
#define BACKWARD "backward"
#define BACKWARD_FROM_OUTPUT "backward_from_output"
#define VALUE_AND_GRAD "value_and_grad"

// The text is a bare expression of the given type or, with JIT_NO_DTYPE, a definition. `origin` may
// be NULL. Gives NULL on an error.
program *program_parse(slice text, jit_dtype type, const text_origin *origin);
// Reads a program's `canonical`, from this release or an earlier one, with the meaning it had. Such
// text may be far longer than what was written. Gives NULL on an error.
program *program_parse_stored(slice canonical);
void program_free(program *p);

// Whether the text is meant as a definition, sound or not.
bool program_is_definition(slice text);
