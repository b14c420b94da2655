// Statements and expressions, to nodes. Users' kernels and the catalogue's forms both come this
// way.
#pragma once

#include "expr/parser.h"

enum { MAX_NESTING = 256 };

// Up to the end of the text or a '}'. The result may be weak, or a tuple.
node *parse_body(parser *p);

// One of an op's forms, on these operands; `y` is the op's result, or NULL.
node *parse_form(graph *g, const char *text, op_id op, node *const *args, node *y);
// A definition of the op that `shape` stands for, in the type of its result.
node *parse_in_place_of(graph *g, const node *shape, const char *text);
