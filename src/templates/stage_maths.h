// The maths of one pass of a kernel with levels, as the functions that its templates call.
#pragma once

#include "templates/module.h"
#include "templates/staged.h"
#include "templates/statement.h"

typedef struct {
    module_writer *m;
    const staged_kernel *k;
    unsigned pass;
    const char *kernel_name, *name; // that the kernel's types start with, and the pass's
    bool is_whole;                  // a vector has all its columns, or none
    bool is_serial; // a lane has one vector of each operand at a time, and not a chunk's
    const staged_vector *vectors;
    size_t vector_count;
    text functions;

    statement_writer statements;
    // By position:
    bool *is_kept;           // a lane's struct has a field for it
    uint32_t *seen_in;       // the last function that had its variable
    uint32_t *step;          // within the stage that is being written
    uint32_t serial;         // of the function that is being written
    node **nodes, **results; // room for a function's
} pass_writer;

// The first nine fields are set, and the rest zero. False when there is no memory.
bool stage_maths_start(pass_writer *w);

// A value is kept only if a function that is already written reads it, so the functions must be
// written from the last to run to the first. Each of these gives its function's name, or "".

// That of the values without columns which the stage is the first to use. For the number after the
// last stage, it also stores what is per row, and adds it to the reductions across rows.
const char *stage_maths_of_row(pass_writer *w, unsigned stage);
// A stage's work on a vector goes in steps, which end at the reductions over groups. Gives how many
// it has, and sets each node's `step`.
unsigned stage_maths_find_steps(pass_writer *w, unsigned stage);
// That of the step's values of which one serves 2^`bits` columns of the vector.
const char *stage_maths_of_vector(pass_writer *w, unsigned stage, unsigned step, unsigned bits);
// Keeps the results at this level for later passes, or in the last pass writes its outputs.
void stage_maths_of_finish(pass_writer *w, level of);

// Whether the stage computes the node, or for a reduction or a store, takes in its operands.
bool stage_computes(const pass_writer *w, unsigned stage, const node *n);
// How many values of this level a vector has.
unsigned stage_length(const pass_writer *w, level l);
// The type of a reduction's partial results.
const char *stage_kind(module_writer *m, const node *n);
