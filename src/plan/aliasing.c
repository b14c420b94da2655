// Two views share a byte when a sum of strides times indices, each in its range, can equal the
// distance between them. That is a knapsack problem, but the views that slicing makes are settled
// in a few steps, largest stride first.
#include "plan/aliasing.h"

#include <stdlib.h>

// About a millisecond. Strides that need more are refused.
enum { MAX_STEPS = 100000 };

typedef enum { DISJOINT, OVERLAPPING, UNDECIDED } verdict;

// Is there a sum of weight[i] * x[i], with 0 <= x[i] <= most[i], that equals `goal`?
typedef struct {
    unsigned count;
    int64_t weight[2 * MAX_RANK + 1], most[2 * MAX_RANK + 1]; // weights are positive and descending
    int64_t goal;
    int steps;
} knapsack;

// Adds weight * x, for x from `low` to `high`.
static void add_term(knapsack *k, int64_t weight, int64_t low, int64_t high) {
    k->goal -= weight * (weight < 0 ? high : low);
    weight = llabs(weight);
    if (weight == 0 || low == high)
        return;
    unsigned at = 0;
    while (at < k->count && k->weight[at] > weight)
        at++;
    if (at == k->count || k->weight[at] != weight) {
        for (unsigned i = k->count++; i > at; i--) {
            k->weight[i] = k->weight[i - 1];
            k->most[i] = k->most[i - 1];
        }
        k->weight[at] = weight;
        k->most[at] = 0;
    }
    k->most[at] += high - low;
}

static int64_t gcd(int64_t a, int64_t b) {
    return b ? gcd(b, a % b) : a;
}

static verdict solve(knapsack *k, unsigned from, int64_t goal) {
    if (from == k->count || goal < 0)
        return goal == 0 ? OVERLAPPING : DISJOINT;
    int64_t weight = k->weight[from], rest = 0, divisor = weight;
    for (unsigned i = from + 1; i < k->count; i++) {
        rest += k->weight[i] * k->most[i];
        // A last weight of 1 stands for the bytes within elements: it only allows a small
        // remainder.
        divisor = k->weight[i] > 1 ? gcd(divisor, k->weight[i]) : divisor;
    }
    if (goal % divisor > (k->weight[k->count - 1] == 1 ? k->most[k->count - 1] : 0))
        return DISJOINT;
    int64_t lowest = goal > rest ? howmany(goal - rest, weight) : 0;
    for (int64_t x = MIN(goal / weight, k->most[from]); x >= lowest; x--) {
        verdict v = ++k->steps > MAX_STEPS ? UNDECIDED : solve(k, from + 1, goal - x * weight);
        if (v != DISJOINT)
            return v;
    }
    return DISJOINT;
}

static verdict compare(const layout *l, unsigned a, unsigned b) {
    knapsack k = {.goal = (int64_t)((uintptr_t)l->data[b] - (uintptr_t)l->data[a])};
    for (unsigned d = 0; d < l->rank; d++) {
        add_term(&k, l->stride[d][a] * l->size[a], 0, layout_extent(l, a, d) - 1);
        add_term(&k, -l->stride[d][b] * l->size[b], 0, layout_extent(l, b, d) - 1);
    }
    add_term(&k, 1, 1 - (int64_t)l->size[b], l->size[a] - 1);
    return solve(&k, 0, k.goal);
}

// Two indices that differ first along `axis`, and meet.
static verdict compare_with_itself(const layout *l, unsigned operand, unsigned axis) {
    knapsack k = {0};
    add_term(&k, l->stride[axis][operand], 1, layout_extent(l, operand, axis) - 1);
    for (unsigned d = 0; d < axis; d++)
        add_term(&k, l->stride[d][operand], 1 - layout_extent(l, operand, d),
                 layout_extent(l, operand, d) - 1);
    return solve(&k, 0, k.goal);
}

static verdict overlaps_itself(const layout *l, unsigned operand) {
    int64_t span = 0;
    for (unsigned d = 0; d < l->rank; d++) {
        int64_t stride = llabs(l->stride[d][operand]);
        verdict v = stride > span || layout_extent(l, operand, d) == 1
                        ? DISJOINT
                        : compare_with_itself(l, operand, d);
        if (v != DISJOINT)
            return v;
        span += stride * (layout_extent(l, operand, d) - 1);
    }
    return DISJOINT;
}

// Each element must also be read and written by one lane.
static bool is_same_view(const program *p, const layout *l, unsigned a, unsigned b) {
    const operand_form *x = &p->forms[a], *y = &p->forms[b];
    if (l->has_levels && (x->level != y->level || x->is_short != y->is_short || x->is_table ||
                          y->is_table || (x->cuts | y->cuts) == (CUT_IN_HALVES | CUT_IN_PAIRS) ||
                          l->own_extent[0][a] != l->own_extent[0][b]))
        return false;
    bool same = l->data[a] == l->data[b] && (l->size[a] == l->size[b] || l->count == 1);
    for (unsigned d = 0; same && d < l->rank; d++)
        same = l->stride[d][a] == l->stride[d][b];
    return same;
}

static jit_status refuse(const program *p, verdict v, unsigned output, unsigned other) {
    const char *how =
        v == OVERLAPPING ? "overlaps" : "has strides too tangled to show that it misses";
    const char *name = program_operand(p, output)->name;
    if (output == other)
        return fail(JIT_ERROR_ARGUMENT, "the output '%s' %s itself", name, how);
    return fail(JIT_ERROR_ARGUMENT, "the output '%s' %s '%s'%s", name, how,
                program_operand(p, other)->name,
                other < p->input_count ? "; in place, an output must be exactly its input" : "");
}

jit_status aliasing_check(const program *p, const layout *l) {
    for (unsigned output = l->first_output; output < l->operands; output++) {
        if (l->has_levels && layout_is_empty(l, output))
            continue;
        verdict v = overlaps_itself(l, output);
        if (v != DISJOINT)
            return refuse(p, v, output, output);
        byte_range written = layout_range(l, output);
        for (unsigned other = 0; other < output; other++) {
            if (l->has_levels && layout_is_empty(l, other))
                continue;
            byte_range range = layout_range(l, other);
            if (range.end <= written.first || written.end <= range.first ||
                (other < l->first_output && is_same_view(p, l, output, other)))
                continue;
            v = compare(l, output, other);
            if (v != DISJOINT)
                return refuse(p, v, output, other);
        }
    }
    return JIT_OK;
}
