#include "expr/lower.h"

#include "expr/build.h"
#include "expr/fold.h"
#include "expr/parse.h"

static form_use choose_form(const graph *g, const op_info *op, jit_dtype type) {
    bool single = type == JIT_F32, real = type_is_float(type);
    const bool applies[FORM_COUNT] = {
        [FOR_INTEGER] = !real,
        [FOR_NARROW] = single && g->narrow,
        [FOR_CPU_SINGLE] = single && g->for_cpu,
        [FOR_SINGLE] = single,
        [FOR_CPU] = real && g->for_cpu,
    };
    form_use use = 0;
    while (use < FOR_ANY && !(applies[use] && op->forms[use].kind))
        use++;
    return use;
}

// An op is replaced by its definition until only code is left.
static node *rewrite(graph *g, node *shape, jit_dtype type) {
    node *known = fold(g, shape->op, shape->args, true);
    if (known)
        return known;
    shape->bits = choose_form(g, &ops[shape->op], type);
    const op_form *form = &ops[shape->op].forms[shape->bits];
    return form->kind == FORM_DEFINITION ? parse_in_place_of(g, shape, form->text) : NULL;
}

static const graph_rules rules = {rewrite, MAX_DERIVED_NODES};

static bool is_narrow_float(jit_dtype type) {
    return type_is_float(type) && types[type].size <= 2;
}

// Which nodes need full accuracy, by position: all but those whose error can only reach a narrow
// float output, through ops that do not magnify it.
static bool *find_exact(workspace *w, const program *p, const node_order *order) {
    bool *exact = workspace_alloc(w, order->count, sizeof *exact);
    for (size_t i = 0; i < p->output_count; i++)
        exact[order->position[p->results[i]->id]] |= !is_narrow_float(p->outputs[i].dtype);
    for (size_t i = order->count; i-- > 0;) {
        const node *n = order->nodes[i];
        for (unsigned a = 0; a < n->arity; a++) {
            bool tolerant = ops[n->op].tolerant || (a == 0 && ops[n->op].takes_adjoint);
            exact[order->position[n->args[a]->id]] |=
                exact[i] || !tolerant || !type_is_float(n->type);
        }
    }
    return exact;
}

static node *build_store(graph *g, const node *written, node *value, jit_dtype type) {
    // A plain copy keeps every bit, which a trip through the compute type would not.
    if (written->op == OP_CONVERT && written->args[0]->op == OP_INPUT &&
        written->args[0]->type == type && written->type == build_compute_type(g, type))
        return value->args[0];
    if (type_is_float(value->type) && !type_is_float(type) && type != JIT_BOOL)
        value = BUILD(g, OP_RINT, value);
    return build_convert(g, value, type);
}

static unsigned cost_of(const node *n) {
    if (n->op == OP_CONVERT) {
        jit_dtype from = n->args[0]->type;
        bool f8 = (is_narrow_float(from) && types[from].size == 1) ||
                  (is_narrow_float(n->type) && types[n->type].size == 1);
        return f8 ? 6 : 1;
    }
    unsigned cost = n->arity ? ops[n->op].forms[n->bits].cost : 0;
    return n->type == JIT_F64 ? 3 * cost : cost;
}

static void lower(const program *p, bool for_cpu, lowered *out) {
    const node_order order = p->order;
    const bool *exact = find_exact(&out->w, p, &order);
    graph g = {.w = &out->w, .rules = &rules, .real = p->real, .for_cpu = for_cpu};
    node **copies = workspace_alloc(&out->w, order.count, sizeof(node *));
    for (size_t i = 0; i < order.count; i++) {
        g.narrow = !exact[i];
        copies[i] = build_copy(&g, order.nodes[i], &order, copies);
    }
    for (size_t i = 0; i < p->output_count; i++)
        out->results[i] = build_store(&g, p->results[i], copies[order.position[p->results[i]->id]],
                                      p->outputs[i].dtype);

    out->order = graph_order(&g, out->results, p->output_count);
    for (size_t i = 0; i < out->order.count; i++)
        out->cost += cost_of(out->order.nodes[i]);
}

jit_status program_lower(const program *p, bool for_cpu, lowered *out) {
    *out = (lowered){0};
    if (setjmp(out->w.escape))
        return jit_last_status();
    lower(p, for_cpu, out);
    return JIT_OK;
}

void lowered_free(lowered *l) {
    arena_free(&l->w.memory);
}
