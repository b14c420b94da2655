// A lowered node as one C statement, which defines the variable t<position> from its operands'.
#pragma once

#include "base/target.h"
#include "base/text.h"
#include "expr/graph.h"

typedef struct {
    const node_order *order;
    backend_kind backend;
    text *declarations;   // of the vendor functions that are called, each once
    size_t last_to_float; // the position of the last conversion from an integer to a float
} statement_writer;

statement_writer statement_writer_for(const node_order *order, backend_kind backend,
                                      text *declarations);
// The node is an op, or a scalar, which is read from `scalars`.
void statement_write(const statement_writer *w, const node *n, text *out);
// A literal, or else the node's variable.
void statement_write_operand(const statement_writer *w, const node *n, text *out);

// The type's name in generated source.
const char *source_type(jit_dtype type);
// Whether a lowered node converts to bf16 a value that was rounded to bf16 before.
bool node_narrows_again(const node *n);
// Whether a lowered node is a call into the vendor's maths library.
bool node_calls_vendor(const node *n);
