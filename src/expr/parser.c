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
