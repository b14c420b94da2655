// Where each value of a pass is computed, and where a lane keeps it.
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

unsigned position_of(const pass_writer *w, const node *n);
const kernel_pass *pass_of(const pass_writer *w);
// How many values of this level a vector has.
unsigned stage_length(const pass_writer *w, level l);
bool is_sink(const node *n);
// Whether the node has a statement of its own. Any other value is read where it is used.
bool is_computed(const node *n);
// A row's inputs are asked for before its first sweep, which hides the wait for them.
bool is_loaded_for_row(const pass_writer *w, const node *n);
// Whether the stage computes the node, or for a reduction or a store, takes in its operands.
bool stage_computes(const pass_writer *w, unsigned stage, const node *n);

// Where a function stands: in a loop over a vector, in which j counts values of 2^`bits` columns;
// at a row; or in the launch that finishes a pass.
typedef struct {
    enum { IN_VECTOR, AT_ROW, AT_FINISH } kind;
    unsigned stage, bits, step;
} place;

bool belongs(const pass_writer *w, const node *n, place at);
const staged_vector *vector_of(const pass_writer *w, const node *n);
const char *index_in_vector(const pass_writer *w, const node *n, place at);
// The struct with a vector's own values.
const char *near_of(const pass_writer *w);
const char *vector_in_lane(const pass_writer *w, const node *n);
void write_operand(const pass_writer *w, const node *n, text *out);
