// The three variants of a kernel with levels. They come from the same templates, and give the same
// bits: each after the first takes more layouts, in longer code.
#include "embedded.h"
#include "plan/variants/sweep.h"
#include "templates/staged.h"
#include "templates/sweep_source.h"

#include <sys/param.h>

// Whether every row is whole vectors, and each operand's are contiguous and aligned.
static bool is_whole(const job *j) {
    const layout *l = j->layout;
    const program *p = j->program;
    uint64_t misfit = (uint64_t)l->extent[0] & (j->geometry->width - 1);
    for (const operand_view *v = p->views; v < p->views + p->view_count; v++) {
        unsigned i = v->operand, length = view_length(*v, j->geometry->width);
        if (length == 1 || !level_has_columns(p->forms[i].level) || layout_is_empty(l, i))
            continue;
        uint64_t places = (uintptr_t)l->data[i];
        for (unsigned d = 1; d < l->rank; d++)
            places |= (uint64_t)l->stride[d][i] * l->size[i];
        misfit |= (places & (MIN(length * l->size[i], 16) - 1)) | (uint64_t)(l->stride[0][i] ^ 1);
    }
    return !misfit;
}

static bool can_hold(const job *j) {
    if (!is_whole(j))
        return false;
    row_cut cut = sweep_cut(j);
    pass_dealing dealt;
    for (unsigned i = 0; i < j->geometry->pass_count; i++)
        if (j->geometry->passes[i].stages &&
            !sweep_deal(j, &cut, &j->geometry->passes[i], true, &dealt))
            return false;
    return true;
}

// The CPU's cache holds a row as well as its registers would.
static bool measure_held(const program *p, const target *t, geometry *g) {
    return t->family->tuning->sweep.widest_team > 1 && sweep_measure(p, t, g);
}

// Its addresses and masks would not fit in the registers that the largest block leaves to a lane.
static bool measure_ragged(const program *p, const target *t, geometry *g) {
    bool fits = sweep_measure(p, t, g);
    g->lanes = MIN(g->lanes, t->family->tuning->largest_block / 2);
    return fits;
}

static jit_status plan_held(const job *j, launch_sink *sink) {
    return sweep_plan(j, true, sink);
}

static jit_status plan_looped(const job *j, launch_sink *sink) {
    return sweep_plan(j, false, sink);
}

#define SOURCE(variant)                                                                            \
    {                                                                                              \
        .name = #variant, .contract = 1, .write = sweep_write_##variant,                           \
        .arguments = {embedded_sweep_arguments}, .computes_indices = true                          \
    }
#define NEEDS "a kernel with levels or reductions"

// Contiguous, aligned rows that fit in a block's registers.
const variant held_variant = {.source = SOURCE(held),
                              .measure = measure_held,
                              .needs = "a GPU, and " NEEDS,
                              .allows = can_hold,
                              .plan = plan_held};

// Contiguous, aligned rows of any length.
const variant looped_variant = {.source = SOURCE(looped),
                                .measure = sweep_measure,
                                .needs = NEEDS,
                                .allows = is_whole,
                                .plan = plan_looped};

// Any length, alignment and strides.
const variant ragged_variant = {
    .source = SOURCE(ragged), .measure = measure_ragged, .needs = NEEDS, .plan = plan_looped};
