#include "expr/adjoints.h"

#include "expr/build.h"
#include "expr/parse.h"
#include "expr/rows.h"

#include <math.h>

typedef struct {
    draft *k;
    graph *g;
    node_order order;
    // By position:
    bool *varying; // it is a float that moves when a wanted parameter does
    node **adjoints;
    // Its adjoint has come through something other than sums and products, so it may be the zero of
    // a branch not taken, or the infinite slope at a finite value.
    bool *is_guarded;
} differentiation;

static uint32_t position_of(const differentiation *d, const node *n) {
    return d->order.position[n->id];
}

static size_t parameter_of(const draft *k, const node *n) {
    return n->bits + (n->op == OP_SCALAR ? k->input_count : 0);
}

static bool is_parameter(const node *n) {
    return n->op == OP_INPUT || n->op == OP_SCALAR;
}

static void find_varying(const differentiation *d, const bool *is_wanted) {
    for (size_t i = 0; i < d->order.count; i++) {
        const node *n = d->order.nodes[i];
        d->varying[i] = is_parameter(n) && is_wanted[parameter_of(d->k, n)];
        for (unsigned a = 0; a < n->arity; a++)
            d->varying[i] |= d->varying[position_of(d, n->args[a])];
        d->varying[i] &= type_is_float(n->type) && n->op != OP_DETACH;
    }
}

static bool is_ordinary_literal(const node *n) {
    return n->op == OP_LITERAL && isfinite(n->real);
}

// Whether a slope only chooses between literals, as those of min and abs do.
static bool is_choice_of_literals(const node *n) {
    for (int depth = 0; depth < 2 && n->op == OP_SELECT && is_ordinary_literal(n->args[1]); depth++)
        n = n->args[2];
    return is_ordinary_literal(n);
}

static node *chain(graph *g, node *adjoint, node *slope, bool guarded) {
    slope = build_convert(g, slope,
                          slope->weak ? adjoint->type : type_common(adjoint->type, slope->type));
    adjoint = build_convert(g, adjoint, slope->type);
    node *const *parts = slope->args;
    if (node_is_real(slope, 0))
        return graph_real(g, 0, slope->type);
    if (is_ordinary_literal(slope))
        return BUILD(g, OP_MUL, adjoint, slope);
    if (is_choice_of_literals(slope))
        return BUILD(g, OP_SELECT, parts[0], chain(g, adjoint, parts[1], guarded),
                     chain(g, adjoint, parts[2], guarded));
    if (slope->op == OP_SPLIT)
        return chain(g, chain(g, adjoint, parts[0], guarded), parts[1], guarded);
    if (ops[slope->op].takes_adjoint)
        return BUILD(g, slope->op, chain(g, adjoint, parts[0], guarded), parts[1], parts[2],
                     parts[3]);
    // A reciprocal that many elements share is better computed once.
    bool is_shared = g->looks_along_rows && !level_has_columns(slope->level);
    if (slope->op == OP_DIV && is_ordinary_literal(parts[0]) && !is_shared)
        return BUILD(g, OP_CHAIN_OVER, chain(g, adjoint, parts[0], guarded), parts[1]);
    return BUILD(g, guarded ? OP_CHAIN : OP_MUL, adjoint, slope);
}

node *adjoint_times(graph *g, node *adjoint, node *slope) {
    return chain(g, adjoint, slope, true);
}

// Which operand of a product is the same for all that a sum to this level takes in, or -1.
static int common_factor(const node *n, level to) {
    for (int i = 0; (n->op == OP_MUL || n->op == OP_CHAIN) && i < 2; i++)
        if (level_covers(to, n->args[i]->level))
            return i;
    return -1;
}

static bool has_common_factor(const node *n, level to, int depth) {
    if (n->op != OP_ADD || !depth)
        return common_factor(n, to) >= 0;
    return has_common_factor(n->args[0], to, depth - 1) ||
           has_common_factor(n->args[1], to, depth - 1);
}

// A factor that is taken out of a sum need not be known until the sum is. That lets the sum join
// those of the forward pass, and spares a stage.
static node *sum_to(graph *g, node *term, extent over, level to, int depth) {
    int factor = depth ? common_factor(term, to) : -1;
    if (factor >= 0)
        return BUILD(g, OP_CHAIN, term->args[factor],
                     sum_to(g, term->args[1 - factor], over, to, depth - 1));
    if (term->op == OP_ADD && depth && has_common_factor(term, to, depth))
        return BUILD(g, OP_ADD, sum_to(g, term->args[0], over, to, depth - 1),
                     sum_to(g, term->args[1], over, to, depth - 1));
    return rows_reduce(g, OP_SUM, term, NULL, over, to);
}

// Adds a term that has the values of `over` to the node's adjoint. A node that was repeated over
// them gets their sum.
static void accumulate(const differentiation *d, const node *n, node *term, extent over,
                       bool guarded) {
    enum { DEEPEST_FACTOR = 5 };
    uint32_t at = position_of(d, n);
    if (!d->varying[at] || node_is_real(term, 0))
        return;
    term = build_convert(d->g, term, build_compute_type(d->g, n->type));
    level own = level_join(n->level, LEVEL_TENSOR);
    if (!level_covers(own, over.level))
        term = sum_to(d->g, term, over, own, DEEPEST_FACTOR);
    d->adjoints[at] = d->adjoints[at] ? BUILD(d->g, OP_ADD, d->adjoints[at], term) : term;
    d->is_guarded[at] |= guarded;
}

// A tie for the maximum shares the adjoint.
static node *through_reduction(graph *g, node *n, node *adjoint) {
    node *v = n->args[0];
    if (n->op == OP_SUM)
        return adjoint;
    node *top = rows_reduce(g, OP_TOP, v, NULL, node_domain(n), n->level);
    if (n->op == OP_SUM_EXP)
        return adjoint_times(g, adjoint,
                             BUILD(g, OP_EXP, BUILD(g, OP_SUB, v, BUILD(g, OP_DETACH, top))));
    node *ties = BUILD(g, OP_OR, BUILD(g, OP_EQ, v, top), BUILD(g, OP_IS_NAN, v));
    node *count =
        rows_reduce(g, OP_SUM, build_convert(g, ties, v->type), NULL, node_domain(n), n->level);
    return BUILD(g, OP_SELECT, ties, BUILD(g, OP_DIV, adjoint, count), graph_real(g, 0, v->type));
}

static void through_rows(const differentiation *d, node *n, node *adjoint, bool guarded) {
    graph *g = d->g;
    op_id inverse = n->op == OP_HALVES   ? OP_CONCAT
                    : n->op == OP_CONCAT ? OP_HALVES
                    : n->op == OP_PAIRS  ? OP_INTERLEAVE
                                         : OP_PAIRS;
    if (node_reduces(n)) {
        accumulate(d, n->args[0], through_reduction(g, n, adjoint), node_domain(n),
                   guarded || n->op != OP_SUM);
    } else if (ops[n->op].role == ROLE_CUT) {
        node *parts[MAX_ARITY] = {graph_real(g, -0.0, adjoint->type),
                                  graph_real(g, -0.0, adjoint->type)};
        parts[n->bits] = adjoint;
        // The row keeps its groups, though an adjoint that is the same all along it has none.
        node *joined = graph_intern(g, (node){.op = inverse,
                                              .args = {parts[0], parts[1]},
                                              .type = adjoint->type,
                                              .level = n->level});
        accumulate(d, n->args[0], joined, (extent){n->level}, guarded);
    } else {
        for (unsigned part = 0; part < 2; part++)
            accumulate(d, n->args[part], rows_cut(g, inverse, adjoint, part),
                       (extent){n->level, true}, guarded);
    }
}

// Guarding a product takes two more instructions on NVIDIA's GPUs. A kernel that reduces has no
// time for them where they could only tell a NaN from a zero beside a value that is already not
// finite.
static bool needs_guard(const differentiation *d, const node *n) {
    bool is_smooth = n->op == OP_ADD || n->op == OP_SUB || n->op == OP_MUL || n->op == OP_NEG ||
                     n->op == OP_CONVERT || n->op == OP_DIV || n->op == OP_RSQRT ||
                     ops[n->op].role > ROLE_TYPED;
    return d->is_guarded[position_of(d, n)] || !is_smooth;
}

static void propagate(const differentiation *d, node *n) {
    graph *g = d->g;
    node *adjoint = d->adjoints[position_of(d, n)];
    bool guarded = needs_guard(d, n);
    if (ops[n->op].role > ROLE_TYPED) {
        through_rows(d, n, adjoint, guarded);
        return;
    }
    const char *form = ops[n->op].derivative;
    if (!form)
        workspace_fail(g->w, "cannot differentiate '%.*s': it has no derivative",
                       SLICE_ARGS(op_signature_of(n->op)->name));
    if ((n->op == OP_LOG || n->op == OP_LOG2 || n->op == OP_LOG10) &&
        ops[n->args[0]->op].log_derivative) {
        double factor = n->op == OP_LOG ? 1 : n->op == OP_LOG2 ? M_LOG2E : M_LOG10E;
        adjoint = adjoint_times(g, adjoint, graph_real(g, factor, n->type));
        n = n->args[0];
        form = ops[n->op].log_derivative;
    }
    node *slopes = parse_form(g, form, n->op, n->args, n);
    for (unsigned a = 0; a < n->arity; a++)
        if (d->varying[position_of(d, n->args[a])])
            accumulate(d, n->args[a],
                       chain(g, adjoint, n->arity == 1 ? slopes : slopes->items[a], guarded),
                       node_extent(n), guarded);
}

static void seed_results(const differentiation *d) {
    draft *k = d->k;
    bool guarded = !d->g->looks_along_rows;
    for (size_t i = 0, seed = 0; i < k->output_count; i++) {
        if (!type_is_float(k->outputs[i].dtype))
            continue;
        node *incoming = draft_input(k, seed++), *result = k->results[i];
        extent over = {k->output_forms[i].level, k->output_forms[i].is_short};
        if (result->op == OP_SCATTER)
            accumulate(d, result->args[0], rows_look_up(d->g, incoming, result->args[1], true),
                       over, true);
        else
            accumulate(d, result, incoming, over, guarded);
    }
}

void adjoints_find(draft *k, const bool is_wanted[MAX_PARAMETERS],
                   node *gradients[MAX_PARAMETERS]) {
    node_order order = graph_order(&k->g, k->results, k->output_count);
    differentiation d = {k,
                         &k->g,
                         order,
                         workspace_alloc(&k->w, order.count, sizeof *d.varying),
                         workspace_alloc(&k->w, order.count, sizeof(node *)),
                         workspace_alloc(&k->w, order.count, sizeof *d.is_guarded)};
    find_varying(&d, is_wanted);
    seed_results(&d);
    for (size_t i = order.count; i-- > 0;) {
        node *n = order.nodes[i];
        if (d.adjoints[i] && is_parameter(n))
            gradients[parameter_of(k, n)] = d.adjoints[i];
        else if (d.adjoints[i])
            propagate(&d, n);
    }
}
