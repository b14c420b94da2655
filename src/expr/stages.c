#include "expr/stages.h"

#include <sys/param.h>

unsigned reduction_size(const node *n) {
    unsigned size = types[n->args[0]->type].size;
    return n->op == OP_TOP_PLACE ? 16 : n->op == OP_SCALED_SUM ? 2 * size : size;
}

static uint32_t position_of(const staging *s, const node *n) {
    return s->l->order.position[n->id];
}

static bool stores_rows(const node *n) {
    return n->op == OP_STORE && level_has_rows(n->level);
}

bool pass_computes(const staging *s, unsigned pass, const node *n) {
    return (stores_rows(n) || node_reduces_across(n)) && s->pass[position_of(s, n)] == pass;
}

// Passes are first given keys: odd for those with rows, and even for those without. An output may
// lie over an input, so all that have rows are written in the last pass with rows.
static void find_passes(workspace *w, staging *s) {
    const node_order *order = &s->l->order;
    uint32_t *ready = workspace_alloc(w, order->count, sizeof *ready), last_rows = 1, count = 0;
    bool is_used[2 * MAX_REDUCTIONS + 2] = {0}, has_stores = false;
    for (size_t i = 0; i < order->count; i++) {
        const node *n = order->nodes[i];
        for (unsigned a = 0; a < n->arity; a++)
            ready[i] = MAX(ready[i], ready[position_of(s, n->args[a])]);
        if (node_reduces(n) && !level_group_bits(n->level) && ++count > MAX_REDUCTIONS)
            workspace_fail(w, "the kernel has more reductions than the limit of %d",
                           MAX_REDUCTIONS);
        bool has_rows =
            stores_rows(n) || (node_reduces_across(n) && level_has_rows(node_domain(n).level));
        last_rows = has_rows ? MAX(last_rows, ready[i] | 1) : last_rows;
        has_stores |= stores_rows(n);
        if (node_reduces_across(n)) {
            ready[i] += (ready[i] % 2 != has_rows) + 1;
            is_used[ready[i] - 1] = true;
        }
    }
    is_used[last_rows] |= has_stores;
    uint8_t numbers[COUNT_OF(is_used)];
    for (size_t key = 0; key < COUNT_OF(is_used); key++) {
        numbers[key] = (uint8_t)s->count;
        if (is_used[key] && s->count == MAX_PASSES)
            workspace_fail(w, "the kernel takes more passes over its rows than the limit of %d",
                           MAX_PASSES);
        if (is_used[key])
            s->passes[s->count++].has_rows = key % 2;
    }
    s->count = MAX(s->count, 1);
    for (size_t i = 0; i < order->count; i++)
        s->pass[i] = numbers[node_reduces_across(order->nodes[i]) ? ready[i] - 1 : last_rows];
}

// Each reduction along a row goes in the first stage that has its operands. Everything that leaves
// the pass goes in the last.
static void find_stages(workspace *w, staging *s, unsigned number) {
    const node_order *order = &s->l->order;
    kernel_pass *p = &s->passes[number];
    for (size_t i = order->count; i-- > 0;) {
        const node *n = order->nodes[i];
        bool is_own = pass_computes(s, number, n);
        p->needed[i] |= is_own;
        for (unsigned a = 0; a < n->arity && (is_own || !node_reduces_across(n)); a++)
            p->needed[position_of(s, n->args[a])] |= p->needed[i];
    }
    for (size_t i = 0; i < order->count; i++) {
        const node *n = order->nodes[i];
        for (unsigned a = 0; p->needed[i] && a < n->arity && !node_reduces_across(n); a++)
            p->stage[i] = MAX(p->stage[i],
                              p->stage[position_of(s, n->args[a])] + node_reduces_row(n->args[a]));
        if (p->needed[i])
            p->stage_count = MAX(p->stage_count, p->stage[i] + 1U + node_reduces_row(n));
        if (p->stage_count > MAX_STAGES)
            workspace_fail(w, "the kernel has more reductions in a chain than the limit of %d",
                           MAX_STAGES - 1);
    }
    for (size_t i = 0; i < order->count; i++) {
        const node *n = order->nodes[i];
        if (pass_computes(s, number, n))
            p->stage[i] = (uint8_t)(p->stage_count - level_has_columns(node_working_level(n)));
    }
}

// A value without columns is computed once, and kept. Any other is computed in each stage that uses
// it, unless it is carried from the first.
static void find_uses(const staging *s, unsigned number) {
    const node_order *order = &s->l->order;
    const kernel_pass *p = &s->passes[number];
    for (size_t i = 0; i < order->count; i++)
        p->needed[i] = pass_computes(s, number, order->nodes[i]) ? (uint64_t)1 << p->stage[i] : 0;
    for (size_t i = order->count; i-- > 0;) {
        const node *n = order->nodes[i];
        uint64_t computed = p->needed[i];
        if (node_reduces_across(n) && !pass_computes(s, number, n))
            computed = 0;
        else if (node_reduces_row(n))
            computed = computed ? (uint64_t)1 << p->stage[i] : 0;
        else if (p->is_carried[i] || !level_has_columns(n->level))
            computed &= -computed;
        for (unsigned a = 0; a < n->arity; a++)
            p->needed[position_of(s, n->args[a])] |= computed;
    }
}

// The candidates are the values where a later stage's own work starts.
static void find_carried(workspace *w, const staging *s, unsigned number,
                         unsigned most_recomputed) {
    const node_order *order = &s->l->order;
    const kernel_pass *p = &s->passes[number];
    uint32_t *cost = workspace_alloc(w, order->count, sizeof *cost);
    for (size_t i = 0; i < order->count; i++) {
        const node *n = order->nodes[i];
        bool is_sink = node_reduces_row(n) || pass_computes(s, number, n);
        if (!p->needed[i] || (!is_sink && (!level_has_columns(n->level) || node_reduces_across(n))))
            continue;
        uint64_t own = is_sink ? (uint64_t)1 << p->stage[i] : p->needed[i];
        cost[i] = lowered_cost(n);
        for (unsigned a = 0; a < n->arity; a++) {
            uint32_t at = position_of(s, n->args[a]);
            bool is_earlier = __builtin_ctzll(p->needed[at]) < __builtin_ctzll(own);
            p->is_carried[at] |=
                is_earlier && !node_reduces(n->args[a]) && cost[at] > most_recomputed;
            cost[i] = MIN(cost[i] + (p->is_carried[at] ? 0 : cost[at]), UINT16_MAX);
        }
        cost[i] = is_sink ? 0 : cost[i];
    }
}

static __attribute__((noinline)) void cut(workspace *w, unsigned most_recomputed, staging *s) {
    size_t count = s->l->order.count;
    s->pass = workspace_alloc(w, count, sizeof *s->pass);
    find_passes(w, s);
    for (unsigned number = 0; number < s->count; number++) {
        kernel_pass *p = &s->passes[number];
        p->stage = workspace_alloc(w, count, sizeof *p->stage);
        p->needed = workspace_alloc(w, count, sizeof *p->needed);
        p->is_carried = workspace_alloc(w, count, sizeof *p->is_carried);
        find_stages(w, s, number);
        find_uses(s, number);
        find_carried(w, s, number, most_recomputed);
        find_uses(s, number);
    }
}

jit_status stages_cut(lowered *l, unsigned most_recomputed, staging *s) {
    *s = (staging){l};
    if (setjmp(l->w.escape))
        return jit_last_status();
    cut(&l->w, most_recomputed, s);
    return JIT_OK;
}
