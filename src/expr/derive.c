#include "expr/derive.h"

#include "expr/build.h"
#include "expr/fold.h"
#include "expr/parse.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// f8 has too few bits, and too little range, to hold a gradient.
static jit_parameter gradient_of(draft *k, jit_parameter value) {
    size_t size = strlen(value.name) + 2;
    char *name = workspace_alloc(&k->w, size, 1);
    snprintf(name, size, "d%s", value.name);
    return (jit_parameter){name, types[value.dtype].size == 1 ? JIT_BF16 : value.dtype};
}

static size_t count_floats(const jit_parameter *list, size_t count) {
    size_t floats = 0;
    for (size_t i = 0; i < count; i++)
        floats += type_is_float(list[i].dtype);
    return floats;
}

// A float op is replaced by its definition unless it has a derivative of its own.
static node *rewrite(graph *g, node *shape, jit_dtype type) {
    (void)type;
    const op_info *op = &ops[shape->op];
    node *known = fold(g, shape->op, shape->args, false);
    if (known || op->derivative || op->forms[FOR_ANY].kind != FORM_DEFINITION ||
        !type_is_float(shape->type))
        return known;
    return parse_in_place_of(g, shape, op->forms[FOR_ANY].text);
}

static const graph_rules rules = {rewrite, MAX_DERIVED_NODES};

// Which nodes are floats that move when a wanted input does, by position.
static bool *find_varying(workspace *w, const node_order *order, const bool *is_wanted) {
    bool *varying = workspace_alloc(w, order->count, sizeof *varying);
    for (size_t i = 0; i < order->count; i++) {
        const node *n = order->nodes[i];
        varying[i] = n->op == OP_INPUT && is_wanted[n->bits];
        for (unsigned a = 0; a < n->arity; a++)
            varying[i] |= varying[order->position[n->args[a]->id]];
        varying[i] &= type_is_float(n->type);
    }
    return varying;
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

// adjoint * slope, in the wider of their types.
static node *chain(graph *g, node *adjoint, node *slope) {
    slope = build_convert(g, slope,
                          slope->weak ? adjoint->type : type_common(adjoint->type, slope->type));
    adjoint = build_convert(g, adjoint, slope->type);
    node *const *parts = slope->args;
    if (node_is_real(slope, 0))
        return graph_real(g, 0, slope->type);
    if (is_ordinary_literal(slope))
        return BUILD(g, OP_MUL, adjoint, slope);
    if (is_choice_of_literals(slope))
        return BUILD(g, OP_SELECT, parts[0], chain(g, adjoint, parts[1]),
                     chain(g, adjoint, parts[2]));
    if (slope->op == OP_SPLIT)
        return chain(g, chain(g, adjoint, parts[0]), parts[1]);
    if (ops[slope->op].takes_adjoint)
        return BUILD(g, slope->op, chain(g, adjoint, parts[0]), parts[1], parts[2], parts[3]);
    if (slope->op == OP_DIV && is_ordinary_literal(parts[0]))
        return BUILD(g, OP_CHAIN_OVER, chain(g, adjoint, parts[0]), parts[1]);
    return BUILD(g, OP_CHAIN, adjoint, slope);
}

static void accumulate(graph *g, node **sum, node *term, jit_dtype stored) {
    if (node_is_real(term, 0))
        return;
    term = build_convert(g, term, build_compute_type(g, stored));
    *sum = *sum ? BUILD(g, OP_ADD, *sum, term) : term;
}

static void propagate(graph *g, node *n, const node_order *order, const bool *varying,
                      node **adjoints) {
    slice name = op_signature_of(n->op)->name;
    if (!ops[n->op].derivative)
        workspace_fail(g->w, "cannot differentiate '%.*s': it has no derivative", SLICE_ARGS(name));
    node *adjoint = adjoints[order->position[n->id]];
    const char *form = ops[n->op].derivative;
    if ((n->op == OP_LOG || n->op == OP_LOG2 || n->op == OP_LOG10) &&
        ops[n->args[0]->op].log_derivative) {
        double factor = n->op == OP_LOG ? 1 : n->op == OP_LOG2 ? M_LOG2E : M_LOG10E;
        adjoint = chain(g, adjoint, graph_real(g, factor, n->type));
        n = n->args[0];
        form = ops[n->op].log_derivative;
    }
    node *slopes = parse_form(g, form, n->op, n->args, n);
    for (unsigned a = 0; a < n->arity; a++) {
        size_t at = order->position[n->args[a]->id];
        if (varying[at])
            accumulate(g, &adjoints[at],
                       chain(g, adjoint, n->arity == 1 ? slopes : slopes->items[a]),
                       n->args[a]->type);
    }
}

// Fills `gradients`, by input index, from the incoming gradients, which are the first inputs.
static void differentiate(draft *k, const bool *is_wanted, node **gradients) {
    graph *g = &k->g;
    node_order order = graph_order(g, k->results, k->output_count);
    const bool *varying = find_varying(&k->w, &order, is_wanted);
    node **adjoints = workspace_alloc(&k->w, order.count, sizeof(node *));
    for (size_t i = 0, seed = 0; i < k->output_count; i++) {
        if (!type_is_float(k->outputs[i].dtype))
            continue;
        node *incoming = graph_leaf(g, OP_INPUT, k->inputs[seed].dtype, seed);
        size_t at = order.position[k->results[i]->id];
        if (varying[at])
            accumulate(g, &adjoints[at], incoming, k->results[i]->type);
        seed++;
    }
    for (size_t i = order.count; i-- > 0;) {
        node *n = order.nodes[i];
        if (adjoints[i] && n->op == OP_INPUT)
            gradients[n->bits] = adjoints[i];
        else if (adjoints[i])
            propagate(g, n, &order, varying, adjoints);
    }
}

gradient_list derive_every_gradient(const draft *k) {
    gradient_list all = {0};
    for (size_t i = 0; i < k->input_count; i++)
        if (type_is_float(k->inputs[i].dtype))
            all.positions[all.count++] = (uint8_t)i;
    return all;
}

void derive_gradients(draft *k, const gradient_list *wanted, bool keep_values) {
    size_t seeds = count_floats(k->outputs, k->output_count);
    if (!seeds || !wanted->count)
        workspace_fail(&k->w, "a gradient needs a float input and a float output");
    size_t tensors = seeds + k->input_count + wanted->count + (keep_values ? k->output_count : 0);
    if (tensors > JIT_MAX_TENSORS)
        workspace_fail(&k->w,
                       "with its gradients the kernel has %zu tensors, over the limit of %d%s",
                       tensors, JIT_MAX_TENSORS,
                       tensors - wanted->count < JIT_MAX_TENSORS
                           ? "; name fewer gradients, as in 'backward[x, w]'"
                           : "");

    draft_rebuild(k, &rules, seeds);
    memmove(k->inputs + seeds, k->inputs, k->input_count * sizeof *k->inputs);
    k->input_count += seeds;
    k->gradient_count += seeds;
    for (size_t i = 0, seed = 0; i < k->output_count; i++)
        if (type_is_float(k->outputs[i].dtype))
            k->inputs[seed++] = gradient_of(k, k->outputs[i]);

    bool is_wanted[JIT_MAX_TENSORS] = {0};
    for (size_t i = 0; i < wanted->count; i++)
        is_wanted[seeds + wanted->positions[i]] = true;
    node *gradients[JIT_MAX_TENSORS] = {0};
    differentiate(k, is_wanted, gradients);
    if (!keep_values)
        k->output_count = 0;
    for (size_t i = 0; i < wanted->count; i++) {
        size_t at = seeds + wanted->positions[i];
        k->results[k->output_count] = gradients[at] ?: graph_real(&k->g, 0, k->g.real);
        k->outputs[k->output_count++] = gradient_of(k, k->inputs[at]);
    }
}

// The kernel must be op(x, ...), with x nowhere else.
static void check_one_op(draft *k, const node_order *order) {
    const node *n = k->results[0];
    bool fits =
        k->input_count == 1 && k->output_count == 1 && n->arity > 0 && n->op != OP_CONVERT &&
        type_is_float(k->inputs[0].dtype) && type_is_float(k->outputs[0].dtype) &&
        n->args[0] == build_widen(&k->g, graph_leaf(&k->g, OP_INPUT, k->inputs[0].dtype, 0));
    size_t uses = 0;
    for (size_t i = 0; fits && i < order->count; i++)
        for (unsigned a = 0; a < order->nodes[i]->arity; a++)
            uses += order->nodes[i]->args[a] == n->args[0];
    if (!fits || uses != 1)
        workspace_fail(&k->w,
                       "a gradient from the output needs a kernel that is one op on one float "
                       "input, such as sigmoid(x) or elu(x, alpha)");
    if (!ops[n->op].from_output)
        workspace_fail(&k->w, "the output of '%.*s' does not determine its gradient",
                       SLICE_ARGS(op_signature_of(n->op)->name));
}

void derive_backward_from_output(draft *k) {
    graph *g = &k->g;
    node_order order = graph_order(g, k->results, k->output_count);
    check_one_op(k, &order);
    const node *n = k->results[0];
    jit_parameter x = k->inputs[0], y = k->outputs[0];
    k->inputs[0] = gradient_of(k, y);
    k->inputs[k->input_count++] = y;
    k->gradient_count = 1;
    k->outputs[0] = gradient_of(k, x);

    // The slope names y and the other parameters, but never x, whose node now stands for nothing.
    g->rules = &rules;
    node *incoming = build_widen(g, graph_leaf(g, OP_INPUT, k->inputs[0].dtype, 0));
    node *saved = build_widen(g, graph_leaf(g, OP_INPUT, y.dtype, 1));
    k->results[0] =
        chain(g, incoming, parse_form(g, ops[n->op].from_output, n->op, n->args, saved));
}
