#include "expr/parser.h"

#include <stdio.h>

void parser_point_at(parser *p, token t) {
    if (!p->is_form)
        p->g->w->caret = t.text.data;
}

void parser_start(parser *p, graph *g, const char *source) {
    *p = (parser){.g = g};
    g->w->caret = source;
    p->next = lex(g->w, source);
}

token parser_take(parser *p) {
    token taken = p->next;
    p->taken_end = taken.text.data + taken.text.size;
    p->next = lex(p->g->w, p->taken_end);
    return taken;
}

void parser_expected(parser *p, const char *what) {
    parser_point_at(p, p->next);
    if (p->next.kind == TOKEN_END)
        workspace_fail(p->g->w, "expected %s, but the text ends", what);
    workspace_fail(p->g->w, "expected %s, not '%.*s'", what, (int)MIN(p->next.text.size, 40),
                   p->next.text.data);
}

void parser_expect(parser *p, const char *sign) {
    if (parser_accept(p, sign))
        return;
    char quoted[8];
    snprintf(quoted, sizeof quoted, "'%s'", sign);
    parser_expected(p, quoted);
}

void parser_bind(parser *p, slice name, node *value) {
    if (!map_put(&p->names, &p->g->w->memory, name, 0, value))
        workspace_out_of_memory(p->g->w);
}

bool parser_accept_level(parser *p, level *l) {
    if (!token_is_word(p->next, "per"))
        return false;
    token word = lex_after(p->g->w, p->next);
    *l = token_is_word(word, "row")      ? LEVEL_ROW
         : token_is_word(word, "column") ? LEVEL_COLUMN
         : token_is_word(word, "tensor") ? LEVEL_TENSOR
                                         : LEVEL_CONSTANT;
    if (!*l && word.kind != TOKEN_INTEGER && map_get(&p->names, p->next.text, 0))
        return false;
    parser_take(p);
    for (unsigned bits = 1; word.kind == TOKEN_INTEGER && bits <= MAX_GROUP_BITS; bits++)
        *l = word.integer == 1U << bits ? level_of_groups(bits) : *l;
    if (!*l)
        parser_expected(p, "'row', 'column', 'tensor' or a power of two from 2 to 1024");
    parser_take(p);
    return true;
}

void parser_note_type(parser *p, slice place, jit_dtype type) {
    if (p->open_types && p->open_types->place.data >= place.data)
        return;
    open_type *noted = workspace_alloc(p->g->w, 1, sizeof *noted);
    *noted = (open_type){place, type, p->open_types};
    p->open_types = noted;
}

jit_dtype parser_type_named(parser *p, token name) {
    unsigned letter = (unsigned)(name.text.data[0] - 'A');
    if (name.text.size != 1 || letter >= 26 || !p->letters || !p->letters[letter])
        return type_named(name.text);
    parser_note_type(p, name.text, p->letters[letter]);
    return p->letters[letter];
}
