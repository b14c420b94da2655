// The statements with which a stage adds to its reductions, and reads their results.
#pragma once

#include "templates/stage_place.h"

// The type of a reduction's partial results.
const char *stage_kind(module_writer *m, const node *n);
void write_result_address(const pass_writer *w, const node *n, text *out);
void write_reduced(pass_writer *w, const node *n, place at, text *out);
void write_term(pass_writer *w, const node *n, const char *indent, text *out);
// Of sum(column() == t ? x : 0), where the function computes it all: t's place in the vector. Few
// vectors have that column, so the others skip the sum.
const node *picked_place(const pass_writer *w, const node *n, place at);
// A value counts if the row has its column, and a group's counts once. What the row lacks is left
// out of a group once the vector is done.
void write_vector_reduction(pass_writer *w, const node *n, place at, text *out);
// What a reduction does once the loop over a vector's `length` values is done.
void write_after_vector(pass_writer *w, const node *n, place at, unsigned length, text *out);
