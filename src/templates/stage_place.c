#include "templates/stage_place.h"

unsigned position_of(const pass_writer *w, const node *n) {
    return w->k->l.order.position[n->id];
}

const kernel_pass *pass_of(const pass_writer *w) {
    return &w->k->s.passes[w->pass];
}

unsigned stage_length(const pass_writer *w, level l) {
    return w->k->width >> level_group_bits(l) ?: 1;
}

bool is_sink(const node *n) {
    return node_reduces(n) || n->op == OP_STORE;
}

bool is_computed(const node *n) {
    return n->arity && ops[n->op].role <= ROLE_TYPED;
}

bool is_loaded_for_row(const pass_writer *w, const node *n) {
    return !level_has_columns(n->level) &&
           (n->op == OP_VIEW || (node_reduces_across(n) && !pass_computes(&w->k->s, w->pass, n)));
}

bool stage_computes(const pass_writer *w, unsigned stage, const node *n) {
    const kernel_pass *p = pass_of(w);
    unsigned at = position_of(w, n);
    uint64_t needed = p->needed[at];
    if (!needed || (node_reduces_across(n) && !pass_computes(&w->k->s, w->pass, n)))
        return false;
    if (is_sink(n) && !(node_reduces(n) && level_group_bits(n->level)))
        return p->stage[at] == stage;
    bool once = p->is_carried[at] || !level_has_columns(n->level);
    return (is_sink(n) || is_computed(n)) && (once ? needed & -needed : needed) >> stage & 1;
}

bool belongs(const pass_writer *w, const node *n, place at) {
    if (!stage_computes(w, at.stage, n) ||
        level_has_columns(node_working_level(n)) != (at.kind == IN_VECTOR))
        return false;
    return at.kind == AT_ROW || (w->step[position_of(w, n)] == at.step &&
                                 stage_length(w, node_working_level(n)) == w->k->width >> at.bits);
}

const staged_vector *vector_of(const pass_writer *w, const node *n) {
    return staged_vector_of(w->vectors, w->vector_count, n);
}

const char *index_in_vector(const pass_writer *w, const node *n, place at) {
    const staged_vector *v = vector_of(w, n);
    return module_format(w->m, "((j << %u) + %u) >> %u", at.bits + v->view.up_bits,
                         node_reduces(n) ? 0 : (unsigned)n->bits % 2, v->view.down_bits);
}

const char *near_of(const pass_writer *w) {
    return w->is_serial ? "v.near" : "s";
}

const char *vector_in_lane(const pass_writer *w, const node *n) {
    return module_format(w->m, "%s->v%u[%s]", near_of(w), position_of(w, vector_of(w, n)->n),
                         w->is_serial ? "0" : "v.number");
}

void write_operand(const pass_writer *w, const node *n, text *out) {
    statement_write_operand(&w->statements, n, out);
}
