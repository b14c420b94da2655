// The views and stores of a stage that are converted a whole vector at a time.
#pragma once

#include "templates/stage_place.h"

// A view or a store that a function converts a vector at a time, through an array of f32.
typedef struct {
    const node *access; // NULL if there is none
    jit_dtype type;
    unsigned length;
    node *source;      // of a store: the f32 values
    const node *value; // and the node that converts them
} packed_access;

void write_packed_element(const pass_writer *w, packed_access a, place at, text *out);
// The view that the node widens. For 4-bit values, these are the steps that expr/views.c takes.
packed_access packed_view(const pass_writer *w, const node *n, place at);
// Stores of even and odd columns share a vector, so one function must convert both.
packed_access packed_store(const pass_writer *w, const node *n, unsigned stage);
// The node's packed access, if this function makes it.
packed_access packed_here(const pass_writer *w, const node *n, place at);
// Widens the function's packed views before its loop, and narrows its packed stores after it.
void write_packing(pass_writer *w, place at, text *before, text *after);
