#include "plan/variants/walk.h"

#include <string.h>
#include <sys/param.h>

_Static_assert((int)WALK_RANK == (int)MAX_RANK, "each axis of a layout becomes one axis of work");

walk walk_start(const job *j, planned_launch *launch) {
    walk w = {j->layout, j->geometry->width};
    w.shape = LAUNCH_PART(launch, walk_arguments, w.l->operands);
    w.outer = LAUNCH_PART(launch, outer_arguments, w.l->operands);
    memset(w.shape, 0, offsetof(walk_arguments, divisors));
    w.shape->items = 1;
    return w;
}

int32_t walk_step(const walk *w, unsigned operand, unsigned axis, int64_t scale) {
    return (int32_t)((uint64_t)w->l->stride[axis][operand] * (uint64_t)scale * w->l->size[operand]);
}

void walk_set_element_steps(const walk *w, unsigned axis, int64_t scale) {
    for (unsigned i = 0; i < w->l->operands; i++)
        w->shape->operands[i].element_step = walk_step(w, i, axis, scale);
}

unsigned walk_add_axis(const walk *w, unsigned axis, int64_t extent, int64_t scale) {
    unsigned d = w->shape->rank++;
    bool is_inner = d < INNER_RANK;
    unsigned shift = bits_to_hold(extent);
    uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)extent;
    *(is_inner ? &w->shape->divisors[d] : &w->outer->divisors[d - INNER_RANK]) =
        (axis_divisor){(unsigned)extent, (unsigned)((excess << 32) / (uint64_t)extent + 1), shift};
    for (unsigned i = 0; i < w->l->operands; i++)
        *(is_inner ? &w->shape->operands[i].steps[d] : &w->outer->operands[i][d - INNER_RANK]) =
            walk_step(w, i, axis, scale);
    w->shape->items *= (unsigned)extent;
    return d;
}

bool walk_is_aligned(const walk *w, unsigned operand, unsigned axis) {
    uint64_t bits = (uintptr_t)w->l->data[operand] >> __builtin_ctz(w->l->size[operand]);
    for (unsigned d = 0; d < w->l->rank; d++)
        bits |= d == axis ? 0 : (uint64_t)w->l->stride[d][operand];
    return (bits & (w->width - 1)) == 0;
}

void walk_by_lanes(const job *j, void (*add_axes)(const job *j, const walk *w),
                   planned_launch *launch) {
    walk w = walk_start(j, launch);
    w.shape->by_element = job_is_small(j);
    for (unsigned axis = 0; w.shape->by_element && axis < w.l->rank; axis++)
        walk_add_axis(&w, axis, w.l->extent[axis], 1);
    if (!w.shape->by_element)
        add_axes(j, &w);
    if (w.shape->rank < INNER_RANK)
        walk_add_axis(&w, 0, 1, 0);
    launch->blocks = howmany(w.shape->items, launch->lanes);
}
