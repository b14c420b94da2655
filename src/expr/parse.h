// Statements and expressions, to nodes. Users' kernels and the catalogue's forms both come this
// way.
#pragma once

#include "expr/graph.h"
#include "expr/lex.h"

enum { MAX_NESTING = 256 };

typedef struct {
    graph *g;
    token next;
    map names;
    unsigned depth;
    bool is_form;          // then an error belongs at the call in the user's text, not here
    bool is_bare;          // `alpha` and `beta` exist once they are named
    jit_dtype bare_type;   // their type
    node *bare_scalars[2]; // NULL until then
} parser;

void parser_start(parser *p, graph *g, const char *source);
token parser_take(parser *p);
bool parser_accept(parser *p, const char *sign);
void parser_expect(parser *p, const char *sign);
// Fails with "expected <what>", at the next token.
_Noreturn void parser_expected(parser *p, const char *what);
void parser_bind(parser *p, slice name, node *value);

// Up to the end of the text or a '}'. The result may be weak, or a tuple.
node *parse_body(parser *p);

// One of an op's forms, on these operands; `y` is the op's result, or NULL.
node *parse_form(graph *g, const char *text, op_id op, node *const *args, node *y);
