// Contiguous operands, at any alignment.
#include "plan/variants/dense.h"

#include "embedded.h"

#include <sys/param.h>

bool dense_allows(const job *j) {
    return j->layout->rank == 1 && inner_strides_are(j->layout, 1);
}

dense_arguments *dense_add_arguments(const job *j, bool in_vectors, planned_launch *launch) {
    const layout *l = j->layout;
    unsigned count = (unsigned)l->count, output = l->first_output, width = j->geometry->width;
    unsigned to_aligned = (unsigned)(-(uintptr_t)l->data[output] >> __builtin_ctz(l->size[output]));
    dense_arguments *shape = launch_reserve(launch, sizeof *shape, alignof(dense_arguments));
    shape->head = MIN(to_aligned & (width - 1), count);
    shape->vectors = in_vectors ? (count - shape->head) / width : 0;
    shape->edges = count - shape->vectors * width;
    shape->table = j->constants;
    return shape;
}

static void plan_one(const job *j, planned_launch *launch) {
    dense_arguments *shape = dense_add_arguments(j, !job_is_small(j), launch);
    launch->blocks = shape->blocks = howmany(shape->vectors + shape->edges, launch->lanes);
}

static jit_status plan(const job *j, launch_sink *sink) {
    return elementwise_plan(j, plan_one, false, sink);
}

const variant dense_variant = {
    .source = {.name = "dense",
               .contract = 2,
               .write = elementwise_write,
               .arguments = {embedded_dense_arguments},
               .templates = {embedded_contiguous, embedded_dense}},
    .measure = elementwise_measure,
    .allows = dense_allows,
    .needs = "an elementwise kernel",
    .plan = plan,
};
