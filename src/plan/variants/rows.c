// Rows that are contiguous, or one repeated element: slices, gated halves, a bias.
#include "embedded.h"
#include "plan/variants/walk.h"

#include <sys/param.h>

// The widest operand is often a scale that is repeated along the row, and must not keep the others'
// accesses narrow. Where it is not, it takes two accesses.
static bool measure(const program *p, const target *t, geometry *g) {
    if (!elementwise_measure(p, t, g))
        return false;
    unsigned narrowest = 8;
    for (size_t i = 0; i < p->input_count + p->output_count; i++)
        narrowest = MIN(narrowest, types[program_operand(p, i)->dtype].size);
    if (g->width * narrowest < t->family->tuning->vector_bytes)
        g->width *= 2;
    return true;
}

static bool allows(const job *j) {
    return inner_strides_are(j->layout, 0);
}

static bool pays(const job *j) {
    int64_t row = j->layout->extent[0], width = j->geometry->width;
    return row % width == 0 ||
           (row >= job_tuning(j)->ragged_rows.shortest * width &&
            j->layout->count > job_tuning(j)->ragged_rows.least_load * j->machine->lanes);
}

static void add_axes(const job *j, const walk *w) {
    const layout *l = j->layout;
    unsigned most_skew = walk_is_aligned(w, l->first_output, 0) ? 0 : w->width - 1;
    w->shape->length = (unsigned)l->extent[0];
    walk_add_axis(w, 0, howmany(w->shape->length + most_skew, w->width), 0);
    walk_set_element_steps(w, 0, 1);
    for (unsigned d = 1; d < l->rank; d++)
        walk_add_axis(w, d, l->extent[d], 1);
}

static void plan_one(const job *j, planned_launch *launch) {
    walk_by_lanes(j, add_axes, launch);
}

static jit_status plan(const job *j, launch_sink *sink) {
    return elementwise_plan(j, plan_one, true, sink);
}

const variant rows_variant = {
    .source = {.name = "rows",
               .contract = 2,
               .write = elementwise_write,
               .arguments = {embedded_walk_arguments},
               .templates = {embedded_walk, embedded_rows},
               .computes_indices = true},
    .measure = measure,
    .allows = allows,
    .pays = pays,
    .needs = "an elementwise kernel",
    .plan = plan,
};
