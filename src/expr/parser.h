// Where a parser stands in its text, and what it has met.
#pragma once

#include "expr/graph.h"
#include "expr/lex.h"

// A quotient of integers, or a power that stands for one, in a user's text.
typedef struct written_quotient {
    node *value;
    const char *place;
    const struct written_quotient *earlier;
} written_quotient;

// The `bits` of a conversion that changes nothing, and is kept to show that a cast was written.
enum { CAST_TO_INTEGER = 1, CAST_TO_FLOAT };

// A place where an open type stands in the text, or was left out.
typedef struct open_type {
    slice place;
    jit_dtype type;
    const struct open_type *earlier;
} open_type;

typedef struct {
    graph *g;
    token next;
    const char *taken_end; // of the token before it
    map names;
    unsigned depth;
    bool is_form;          // then an error belongs at the call in the user's text, not here
    bool is_stored;        // the text is canonical
    bool is_bare;          // `alpha` and `beta` exist once they are named
    jit_dtype bare_type;   // their type
    node *bare_scalars[2]; // NULL until then
    const written_quotient *quotients; // the last one
    bool kept_casts;
    jit_dtype *letters;          // the type of each capital letter that has one; NULL in a form
    const open_type *open_types; // the last one
} parser;

void parser_start(parser *p, graph *g, const char *source);
token parser_take(parser *p);
void parser_expect(parser *p, const char *sign);
// Fails with "expected <what>", at the next token.
_Noreturn void parser_expected(parser *p, const char *what);
// Puts the caret of any error that follows at this token.
void parser_point_at(parser *p, token t);
void parser_bind(parser *p, slice name, node *value);

// level = "per" ("row" | "column" | "tensor" | number). Takes it, if it is next.
bool parser_accept_level(parser *p, level *l);
// The type that a name or a capital letter stands for, or JIT_NO_DTYPE.
jit_dtype parser_type_named(parser *p, token name);
void parser_note_type(parser *p, slice place, jit_dtype type);

static inline bool parser_accept(parser *p, const char *sign) {
    if (!token_is(p->next, sign))
        return false;
    parser_take(p);
    return true;
}

// Whether a person wrote the text, and so may have meant it as Python.
static inline bool parser_reads_user(const parser *p) {
    return !p->is_form && !p->is_stored;
}
