#include "templates/stage_packing.h"

#include "templates/packing.h"

void write_packed_element(const pass_writer *w, packed_access a, place at, text *out) {
    text_format(out, "wide%u[%s]", position_of(w, vector_of(w, a.access)->n),
                type_is_paired(a.type) ? "j" : index_in_vector(w, a.access, at));
}

// The node at the end of this chain of first operands, or NULL if they are other ops.
static const node *beneath(const node *n, const op_id *chain, size_t count) {
    for (size_t i = 0; i < count && n; i++)
        n = n->op == chain[i] ? n->args[0] : NULL;
    return n;
}

packed_access packed_view(const pass_writer *w, const node *n, place at) {
    static const op_id to_byte[] = {OP_BITCAST, OP_BIT_AND, OP_SHR, OP_CONVERT};
    if (at.kind != IN_VECTOR || n->op != OP_CONVERT || n->type != JIT_F32)
        return (packed_access){0};
    jit_dtype type = n->args[0]->type;
    bool is_paired = type_is_paired(type);
    const node *view = beneath(n->args[0], to_byte, is_paired ? COUNT_OF(to_byte) : 0);
    const staged_vector *v = view && view->op == OP_VIEW ? vector_of(w, view) : NULL;
    if (!v || program_operand(w->k->program, v->view.operand)->dtype != type ||
        (is_paired && (v->view.down_bits != 1 || at.bits)) ||
        !packing_widens(w->m->target, type, v->length << is_paired))
        return (packed_access){0};
    return (packed_access){view, type, v->length << is_paired};
}

static packed_access packed_store_alone(const pass_writer *w, const node *n, unsigned stage) {
    static const op_id from_byte[] = {OP_CONVERT, OP_SUM, OP_SHL, OP_BIT_AND, OP_BITCAST};
    const staged_vector *v = n->op == OP_STORE ? vector_of(w, n) : NULL;
    if (!v || !stage_computes(w, stage, n))
        return (packed_access){0};
    jit_dtype type = program_operand(w->k->program, v->view.operand)->dtype;
    bool is_paired = type_is_paired(type);
    const node *value = beneath(n->args[0], from_byte, is_paired ? COUNT_OF(from_byte) : 0);
    node *source = value ? packing_source(w->m->target, value, v->length << is_paired) : NULL;
    if (!source || value->type != type ||
        stage_length(w, value->level) << v->view.up_bits != v->length << is_paired)
        return (packed_access){0};
    // The source is only at hand in a function that converts it.
    for (const node *step = value; step != source; step = step->args[0])
        if (!stage_computes(w, stage, step) || !level_has_columns(step->level))
            return (packed_access){0};
    return (packed_access){n, type, v->length << is_paired, source, value};
}

packed_access packed_store(const pass_writer *w, const node *n, unsigned stage) {
    packed_access own = packed_store_alone(w, n, stage);
    for (size_t i = 0; own.access && i < w->k->program->result_count; i++) {
        const node *other = w->k->l.results[i];
        if (other == n || other->bits / 2 != n->bits / 2)
            continue;
        const node *value = packed_store_alone(w, other, stage).value;
        if (!value || w->step[position_of(w, value)] != w->step[position_of(w, own.value)])
            return (packed_access){0};
    }
    return own;
}

packed_access packed_here(const pass_writer *w, const node *n, place at) {
    packed_access a = at.kind != IN_VECTOR ? (packed_access){0}
                      : n->op == OP_STORE  ? packed_store(w, n, at.stage)
                                           : packed_view(w, n, at);
    return a.access && belongs(w, a.value ?: n, at) ? a : (packed_access){0};
}

void write_packing(pass_writer *w, place at, text *before, text *after) {
    const node_order *order = &w->k->l.order;
    w->serial++;
    for (size_t i = 0; i < order->count; i++) {
        packed_access a = packed_here(w, order->nodes[i], at);
        unsigned vector = a.access ? position_of(w, vector_of(w, a.access)->n) : 0;
        if (!a.access || w->seen_in[vector] == w->serial)
            continue;
        w->seen_in[vector] = w->serial;
        text_format(before, "    f32 wide%u[%u];\n", vector, a.length);
        if (a.source)
            text_format(after, "    narrow_%s(&%s, wide%u, %u);\n", types[a.type].name,
                        vector_in_lane(w, a.access), vector, a.length);
        else
            text_format(before, "    widen_%s(wide%u, &%s, %u);\n", types[a.type].name, vector,
                        vector_in_lane(w, a.access), a.length);
    }
}
