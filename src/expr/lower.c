#include "expr/lower.h"

#include "expr/build.h"
#include "expr/fold.h"
#include "expr/parse.h"
#include "expr/rows.h"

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

static bool is_column(const node *n) {
    return n->op == OP_COLUMN && n->level == LEVEL_COLUMN;
}

// column() is compared with a row's value in 32 bits, as a place within the vector.
static node *compare_in_vector(graph *g, const node *shape) {
    for (int i = 0; i < 2; i++) {
        node *other = shape->args[1 - i], *args[MAX_ARITY] = {0};
        if (!is_column(shape->args[i]) || other->level != LEVEL_ROW)
            continue;
        node *before = graph_integer(g, UINT64_MAX, JIT_I64);
        node *first = rows_position(g, OP_COLUMN, (extent){level_of_groups(g->vector_bits)});
        node *width = graph_integer(g, 1U << g->vector_bits, JIT_I64), *place;
        if (shape->op == OP_EQ || shape->op == OP_NE) {
            place = build_convert(g, BUILD(g, OP_SUB, other, first), JIT_U64);
            place = BUILD(g, OP_MIN, place, build_convert(g, width, JIT_U64));
        } else {
            place = BUILD(g, OP_SUB, BUILD(g, OP_MAX, other, before), first);
            place = BUILD(g, OP_CLAMP, place, before, width);
        }
        args[i] = rows_position(g, OP_SLOT, (extent){0});
        args[1 - i] = build_convert(g, place, JIT_I32);
        return build_op(g, shape->op, args);
    }
    return NULL;
}

// What only pays where many elements share a value.
static node *rewrite_with_levels(graph *g, const node *shape, jit_dtype type) {
    node *a = shape->args[0], *b = shape->args[1];
    if (op_is_comparison(shape->op))
        return compare_in_vector(g, shape);
    if (shape->op != OP_DIV || type != JIT_F32 || g->for_cpu || a->level != LEVEL_ELEMENT ||
        b->level == LEVEL_ELEMENT || b->level == LEVEL_COLUMN)
        return NULL;
    if (b->op == OP_CONVERT && b->args[0]->type == JIT_F8E8M0) // whose reciprocal is exact
        return BUILD(g, OP_MUL, a, BUILD(g, OP_SCALE_INVERSE, b));
    bool is_rough = g->narrow && !g->rounds_coarsely;
    if (is_rough && b->op == OP_SCALED_SUM) // which lies between 1 and the row's length
        return BUILD(g, OP_MUL, a, BUILD(g, OP_DIV, graph_real(g, 1, type), b));
    return BUILD(g, is_rough ? OP_ROUGH_QUOTIENT : OP_SHARED_QUOTIENT, a, b);
}

// An op is replaced by its definition until only code is left.
static node *rewrite(graph *g, node *shape, jit_dtype type) {
    node *known = fold(g, shape->op, shape->args, true);
    if (!known && g->vector_bits)
        known = rewrite_with_levels(g, shape, type);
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
    for (size_t i = 0; i < p->result_count; i++) {
        const node *n = p->results[i];
        exact[order->position[n->id]] |=
            !is_narrow_float(n->op == OP_STORE ? n->type : p->outputs[i].dtype);
    }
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

node *lower_for_store(graph *g, node *value, jit_dtype type) {
    if (type_is_float(value->type) && !type_is_float(type) && type != JIT_BOOL)
        value = BUILD(g, OP_RINT, value);
    return build_convert(g, value, type);
}

static node *build_store(graph *g, const node *written, node *value, jit_dtype type) {
    // A plain copy keeps every bit, which a trip through the compute type would not.
    if (written->op == OP_CONVERT &&
        (written->args[0]->op == OP_INPUT || written->args[0]->op == OP_VIEW) &&
        written->args[0]->type == type && written->type == build_compute_type(g, type))
        return value->args[0];
    return lower_for_store(g, value, type);
}

unsigned lowered_cost(const node *n) {
    if (n->op == OP_CONVERT) {
        jit_dtype from = n->args[0]->type;
        bool f8 = (is_narrow_float(from) && types[from].size == 1) ||
                  (is_narrow_float(n->type) && types[n->type].size == 1);
        return f8 ? 6 : 1;
    }
    unsigned cost = ops[n->op].role > ROLE_TYPED ? node_reduces(n)
                    : n->arity                   ? ops[n->op].forms[n->bits].cost
                                                 : 0;
    return (n->type == JIT_F64 ? 3 * cost : cost) >> level_group_bits(n->level);
}

static bool is_along_row(const node *n) {
    return n->level == LEVEL_ROW && node_domain(n).level == LEVEL_ELEMENT;
}

// sum(exp(v - top)) for one or two operands.
static node *sum_of_decays(graph *g, node *const *values, node *top, extent over, level to) {
    node *lowest = graph_real(g, -__builtin_inf(), top->type);
    top = BUILD(g, OP_SELECT, BUILD(g, OP_EQ, top, lowest), graph_real(g, 0, top->type), top);
    node *sum = BUILD(g, OP_DECAY, BUILD(g, OP_SUB, values[0], top));
    if (values[1])
        sum = BUILD(g, OP_ADD, sum, BUILD(g, OP_DECAY, BUILD(g, OP_SUB, values[1], top)));
    return to == over.level ? sum : rows_reduce(g, OP_SUM, sum, NULL, over, to);
}

// To be read once, each vector is summed beside its own maximum, and those sums are rescaled as
// they are combined. The row's maximum is taken from the same vectors'.
static node *lower_maximum(graph *g, const node *n, node *const *args, bool reads_once) {
    extent over = node_domain(n), vectors = {level_of_groups(g->vector_bits)};
    bool by_vectors = reads_once && is_along_row(n);
    level to = by_vectors ? vectors.level : n->level;
    node *top = args[1] ? BUILD(g, OP_MAX, args[0], args[1]) : args[0];
    top = to == over.level ? top : rows_reduce(g, OP_TOP, top, NULL, over, to);
    node *sum = n->op == OP_SUM_EXP ? sum_of_decays(g, args, top, over, to) : NULL;
    if (!by_vectors)
        return sum ?: top;
    return rows_reduce(g, sum ? OP_SCALED_SUM : OP_TOP, top, sum, vectors, LEVEL_ROW);
}

// Each vector's first largest is found with no 64-bit index, and those are compared.
static node *lower_place_of_maximum(graph *g, const node *n, node *v) {
    extent over = node_domain(n), vectors = {level_of_groups(g->vector_bits)};
    node *top = rows_reduce(g, OP_TOP, v, NULL, over, vectors.level);
    node *back = BUILD(g, OP_NEG, rows_position(g, OP_SLOT, (extent){0}));
    node *none = graph_integer(g, (uint64_t)INT32_MIN, JIT_I32);
    node *mark = BUILD(g, OP_SELECT, BUILD(g, OP_EQ, v, top), back, none);
    mark = BUILD(g, OP_SELECT, BUILD(g, OP_NE, v, v), back, mark);
    node *first =
        build_convert(g, rows_reduce(g, OP_TOP, mark, NULL, over, vectors.level), JIT_I64);
    node *place = BUILD(g, OP_SUB, rows_position(g, OP_COLUMN, vectors), first);
    return rows_reduce(g, OP_TOP_PLACE, top, place, vectors, LEVEL_ROW);
}

// Whether it is v - max(v), as in a softmax.
static bool is_below_maximum(const node *n) {
    const node *top = n->op == OP_SUB ? n->args[1] : NULL;
    while (top && top->op == OP_DETACH)
        top = top->args[0];
    return top && top->op == OP_TOP && top->arity == 1 && top->args[0] == n->args[0];
}

static node *lower_node(graph *g, const node *n, const node_order *order, node *const *copies,
                        bool reads_once) {
    node *args[MAX_ARITY] = {0};
    for (unsigned a = 0; a < n->arity; a++)
        args[a] = copies[order->position[n->args[a]->id]];
    if (!args[0])
        return build_like(g, n, args);
    if (n->op == OP_TOP || n->op == OP_SUM_EXP)
        return lower_maximum(g, n, args, reads_once);
    if (n->op == OP_TOP_PLACE && args[1] && is_along_row(n) && is_column(args[1]))
        return lower_place_of_maximum(g, n, args[0]);
    if (n->op == OP_SUM && type_is_float(n->type) && args[0]->op == OP_MUL &&
        node_domain(n).level == LEVEL_ELEMENT && !level_group_bits(n->level))
        return rows_reduce(g, OP_SUM, args[0]->args[0], args[0]->args[1], node_domain(n), n->level);
    if (n->op == OP_EXP && g->for_cpu && is_below_maximum(n->args[0])) // which cannot overflow
        return BUILD(g, OP_MUL, BUILD(g, OP_LIFTED_EXP, args[0], graph_real(g, 0, n->type)),
                     graph_real(g, 0x1p-64, n->type));
    if (n->op == OP_STORE)
        args[0] = build_store(g, n->args[0], args[0], n->type);
    return build_like(g, n, args);
}

// Inlined beside setjmp, its variables would count as clobbered.
static __attribute__((noinline)) void lower(const program *p, graph g, bool reads_once,
                                            lowered *out) {
    const node_order order = p->order;
    const bool *exact = find_exact(&out->w, p, &order);
    for (size_t i = 0; i < p->output_count; i++)
        g.rounds_coarsely |= types[p->outputs[i].dtype].size == 1;
    node **copies = workspace_alloc(&out->w, order.count, sizeof(node *));
    for (size_t i = 0; i < order.count; i++) {
        g.narrow = !exact[i];
        copies[i] = lower_node(&g, order.nodes[i], &order, copies, reads_once);
    }
    for (size_t i = 0; i < p->result_count; i++) {
        node *result = copies[order.position[p->results[i]->id]];
        out->results[i] = result->op == OP_STORE
                              ? result
                              : build_store(&g, p->results[i], result, p->outputs[i].dtype);
    }
    out->order = graph_order(&g, out->results, p->result_count);
    for (size_t i = 0; i < out->order.count; i++)
        out->cost += lowered_cost(out->order.nodes[i]);
}

jit_status program_lower_levels(const program *p, bool for_cpu, unsigned vector_bits,
                                bool reads_once, lowered *out) {
    *out = (lowered){0};
    if (setjmp(out->w.escape))
        return jit_last_status();
    lower(p,
          (graph){.w = &out->w,
                  .rules = &rules,
                  .real = p->real,
                  .for_cpu = for_cpu,
                  .vector_bits = vector_bits},
          reads_once, out);
    return JIT_OK;
}

jit_status program_lower(const program *p, bool for_cpu, lowered *out) {
    return program_lower_levels(p, for_cpu, 0, false, out);
}

void lowered_free(lowered *l) {
    arena_free(&l->w.memory);
}
