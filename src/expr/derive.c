#include "expr/derive.h"

#include "expr/adjoints.h"
#include "expr/build.h"
#include "expr/fold.h"
#include "expr/parse.h"
#include "expr/saved.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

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

gradient_list derive_every_gradient(const draft *k) {
    gradient_list all = {0};
    for (size_t i = 0; i < k->input_count; i++)
        if (type_is_float(k->inputs[i].dtype) && !k->input_forms[i].is_table)
            all.positions[all.count++] = (uint8_t)i;
    return all;
}

// They stand first of the `added` inputs, and each has the form of its output.
static void add_incoming_gradients(draft *k, size_t seeds, size_t added) {
    memmove(k->inputs + added, k->inputs, k->input_count * sizeof *k->inputs);
    memmove(k->input_forms + added, k->input_forms, k->input_count * sizeof *k->input_forms);
    k->input_count += added;
    k->gradient_count += seeds;
    for (size_t i = 0, seed = 0; i < k->output_count; i++) {
        if (!type_is_float(k->outputs[i].dtype))
            continue;
        k->input_forms[seed] = k->output_forms[i];
        if (k->output_forms[i].is_table)
            k->input_forms[seed].level = LEVEL_COLUMN;
        k->inputs[seed++] = gradient_of(k, k->outputs[i]);
    }
}

static jit_parameter saved_parameter(draft *k, const saved_list *saved, size_t i) {
    char *name = workspace_alloc(&k->w, sizeof "saved23", 1);
    snprintf(name, sizeof "saved23", "saved%zu", i % JIT_MAX_TENSORS);
    return (jit_parameter){name, saved->nodes[i]->type};
}

// The saved values go through as results, and so come out as nodes of the new graph.
static void expand_ops(draft *k, size_t shift, saved_list *saved) {
    node **extra = k->results + k->output_count;
    memcpy(extra, saved->nodes, saved->count * sizeof(node *));
    k->output_count += saved->count;
    draft_rebuild(k, &rules, shift);
    k->output_count -= saved->count;
    memcpy(saved->nodes, extra, saved->count * sizeof(node *));
}

// The nodes may change, since their graph is at once made afresh.
static void read_saved_from_inputs(draft *k, const saved_list *saved, size_t first) {
    for (size_t i = 0; i < saved->count; i++) {
        node *n = saved->nodes[i];
        k->inputs[first + i] = saved_parameter(k, saved, i);
        k->input_forms[first + i] = (operand_form){LEVEL_ROW};
        *n = (node){
            .op = OP_INPUT, .bits = first + i, .type = n->type, .level = LEVEL_ROW, .id = n->id};
    }
    if (saved->count)
        draft_rebuild(k, &rules, 0);
}

static void differentiate(draft *k, const gradient_list *wanted, bool keep_values,
                          saved_list saved) {
    size_t seeds = count_floats(k->outputs, k->output_count), added = seeds + saved.count;
    if (!seeds || !wanted->count)
        workspace_fail(&k->w, "a gradient needs a float input and a float output%s",
                       k->g.looks_along_rows || k->input_forms[0].is_table
                           ? "; a table that is indexed has none"
                           : "");
    size_t tensors = added + k->input_count + wanted->count + (keep_values ? k->output_count : 0);
    if (tensors > JIT_MAX_TENSORS)
        workspace_fail(&k->w,
                       "with its gradients the kernel has %zu tensors, over the limit of %d%s",
                       tensors, JIT_MAX_TENSORS,
                       tensors - wanted->count < JIT_MAX_TENSORS
                           ? "; name fewer gradients, as in 'backward[x, w]'"
                           : "");

    expand_ops(k, added, &saved);
    add_incoming_gradients(k, seeds, added);
    bool is_wanted[MAX_PARAMETERS] = {0};
    for (size_t i = 0; i < wanted->count; i++)
        is_wanted[added + wanted->positions[i]] = true;
    node *gradients[MAX_PARAMETERS] = {0};
    adjoints_find(k, is_wanted, gradients);
    if (!keep_values)
        k->output_count = 0;
    for (size_t i = 0; i < wanted->count; i++) {
        size_t at = added + wanted->positions[i];
        bool is_input = at < k->input_count;
        k->results[k->output_count] = gradients[at] ?: graph_real(&k->g, 0, k->g.real);
        k->output_forms[k->output_count] =
            is_input ? k->input_forms[at] : (operand_form){LEVEL_TENSOR};
        k->outputs[k->output_count++] =
            gradient_of(k, is_input ? k->inputs[at] : k->scalars[at - k->input_count]);
    }
    read_saved_from_inputs(k, &saved, seeds);
}

void derive_gradients(draft *k, const gradient_list *wanted, bool keep_values) {
    differentiate(k, wanted, keep_values, (saved_list){0});
}

// What the draft has allocated since is still its to free.
static void go_back_to(draft *k, draft *earlier) {
    earlier->w = k->w;
    *k = *earlier;
}

// It is chosen for every gradient at once, so that one forward kernel serves any list of them.
static saved_list choose_saved(draft *k) {
    gradient_list all = derive_every_gradient(k);
    size_t seeds = count_floats(k->outputs, k->output_count);
    size_t tensors = k->input_count + MAX(seeds + all.count, k->output_count);
    saved_list saved = saved_candidates(k, JIT_MAX_TENSORS - MIN(tensors, JIT_MAX_TENSORS));
    if (!saved.count)
        return saved;
    draft forward = *k;
    derive_gradients(k, &all, false);
    unsigned chain = saved_longest_chain(k);
    go_back_to(k, &forward);
    differentiate(k, &all, false, saved);
    saved = saved_longest_chain(k) < chain ? saved_in_use(k, &saved, seeds) : (saved_list){0};
    go_back_to(k, &forward);
    return saved;
}

void derive_value_and_saved(draft *k) {
    saved_list saved = choose_saved(k);
    for (size_t i = 0; i < saved.count; i++) {
        k->results[k->output_count] = saved.nodes[i];
        k->output_forms[k->output_count] = (operand_form){LEVEL_ROW};
        k->outputs[k->output_count++] = saved_parameter(k, &saved, i);
    }
}

void derive_backward_from_saved(draft *k, const gradient_list *wanted) {
    differentiate(k, wanted, false, choose_saved(k));
}

// The kernel must be op(x, ...), with x nowhere else.
static void check_one_op(draft *k, const node_order *order) {
    const node *n = k->results[0];
    bool fits = k->input_count == 1 && k->output_count == 1 && n->arity > 0 &&
                n->op != OP_CONVERT && ops[n->op].role == ROLE_PLAIN &&
                type_is_float(k->inputs[0].dtype) && type_is_float(k->outputs[0].dtype) &&
                n->args[0] == build_widen(&k->g, draft_input(k, 0));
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
    k->input_forms[k->input_count] = k->input_forms[0];
    k->inputs[k->input_count++] = y;
    k->gradient_count = 1;
    k->outputs[0] = gradient_of(k, x);

    // The slope names y and the other parameters, but never x, whose node now stands for nothing.
    g->rules = &rules;
    node *incoming = build_widen(g, draft_input(k, 0));
    node *saved = build_widen(g, draft_input(k, 1));
    k->results[0] =
        adjoint_times(g, incoming, parse_form(g, ops[n->op].from_output, n->op, n->args, saved));
}
