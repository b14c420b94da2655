#include "expr/saved.h"

#include <sys/param.h>

// Most ops have several forms, and two kernels may not choose alike. A saved maximum would then
// equal none of the values that the backward kernel computes.
static bool has_one_form(const node *n) {
    if (node_reduces(n))
        return node_reduces_row(n) && type_is_float(n->type);
    bool on_integers = !type_is_float(n->type);
    for (unsigned a = 0; a < n->arity; a++)
        on_integers &= !type_is_float(n->args[a]->type);
    return !n->arity || on_integers || ops[n->op].role != ROLE_PLAIN || op_is_comparison(n->op) ||
           n->op == OP_CONVERT || n->op == OP_ADD || n->op == OP_SUB || n->op == OP_MUL ||
           n->op == OP_NEG || n->op == OP_ABS || n->op == OP_SELECT || n->op == OP_DETACH ||
           (n->op == OP_DIV && !level_has_columns(n->level));
}

saved_list saved_candidates(draft *k, size_t most) {
    node_order order = graph_order(&k->g, k->results, k->output_count);
    bool *is_repeatable = workspace_alloc(&k->w, order.count, sizeof *is_repeatable);
    saved_list list = {0};
    for (size_t i = 0; i < order.count && list.count < most; i++) {
        node *n = order.nodes[i];
        is_repeatable[i] = has_one_form(n);
        for (unsigned a = 0; a < n->arity; a++)
            is_repeatable[i] &= is_repeatable[order.position[n->args[a]->id]];
        if (is_repeatable[i] && node_reduces_row(n))
            list.nodes[list.count++] = n;
    }
    return list;
}

unsigned saved_longest_chain(draft *k) {
    node_order order = graph_order(&k->g, k->results, k->output_count);
    unsigned *chain = workspace_alloc(&k->w, order.count, sizeof *chain), longest = 0;
    for (size_t i = 0; i < order.count; i++) {
        const node *n = order.nodes[i];
        for (unsigned a = 0; a < n->arity; a++)
            chain[i] = MAX(chain[i], chain[order.position[n->args[a]->id]]);
        chain[i] += node_reduces_row(n);
        longest = MAX(longest, chain[i]);
    }
    return longest;
}

saved_list saved_in_use(draft *k, const saved_list *list, size_t first) {
    node_order order = graph_order(&k->g, k->results, k->output_count);
    uint32_t read = 0;
    for (size_t i = 0; i < order.count; i++)
        read |= order.nodes[i]->op == OP_INPUT ? 1U << order.nodes[i]->bits : 0;
    saved_list used = {0};
    for (size_t i = 0; i < list->count; i++)
        if (read >> (first + i) & 1)
            used.nodes[used.count++] = list->nodes[i];
    return used;
}
