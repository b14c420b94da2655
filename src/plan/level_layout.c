#include "plan/level_layout.h"

#include "plan/shapes.h"

#include <stdlib.h>

// The job's axes before merging, fastest first, with the columns as the first.
typedef struct {
    int rank;
    int64_t extent[JIT_MAX_RANK], stride[JIT_MAX_RANK][JIT_MAX_TENSORS];
} job_axes;

static jit_status find_strides(const jit_tensor *t, const char *name, int64_t *strides) {
    bool is_empty = false, too_wide = false;
    uint64_t contiguous = 1;
    for (int axis = t->rank - 1; axis >= 0; contiguous *= (uint64_t)t->shape[axis--]) {
        int64_t span = 0;
        strides[axis] = t->shape[axis] == 1 ? 0
                        : t->strides        ? t->strides[axis]
                                            : (int64_t)contiguous;
        is_empty |= t->shape[axis] == 0;
        too_wide |= t->shape[axis] > MAX_SPAN ||
                    __builtin_mul_overflow(strides[axis],
                                           (t->shape[axis] - 1) * types[t->dtype].size, &span) ||
                    span > MAX_SPAN || span < -MAX_SPAN;
    }
    for (int axis = 0; is_empty && axis < t->rank; axis++)
        strides[axis] = 0;
    if (too_wide && !is_empty)
        return fail(JIT_ERROR_ARGUMENT, "the strides of '%s' span more than 2^56 bytes", name);
    return JIT_OK;
}

// A table's first axis takes the place of the layout's second, which no other operand is told of.
static jit_status place_operand(const program *p, const job_shape *job, unsigned i,
                                const jit_tensor *t, job_axes *axes, layout *l) {
    int64_t strides[JIT_MAX_RANK];
    TRY(find_strides(t, program_operand(p, i)->name, strides));
    int leading = shapes_leading_rank(p, job, i, t);
    bool has_columns = level_has_columns(p->forms[i].level);
    axes->stride[0][i] = has_columns && t->rank ? strides[t->rank - 1] : 0;
    for (int d = 1; d < axes->rank; d++)
        axes->stride[d][i] = d <= leading ? strides[leading - d] : 0;
    tensor_shape own;
    shapes_of_operand(p, job, i, &own);
    l->own_extent[0][i] = has_columns && own.rank ? own.extents[own.rank - 1] : 1;
    if (p->forms[i].is_table && t->rank > 0) {
        l->own_extent[1][i] = t->shape[0];
        l->stride[1][i] = strides[0];
    }
    return JIT_OK;
}

// Where rows mean nothing to the kernel, the axes go in the order of its first per-element operand.
static void order_axes(const program *p, const job_axes *axes, unsigned operands, int *order) {
    unsigned by = 0;
    while (by + 1 < operands && p->forms[by].level != LEVEL_ELEMENT)
        by++;
    for (int d = 0; d < axes->rank; d++) {
        int at = d;
        for (; !p->has_row_structure && at > 0 &&
               llabs(axes->stride[order[at - 1]][by]) > llabs(axes->stride[d][by]) &&
               axes->stride[d][by];
             at--)
            order[at] = order[at - 1];
        order[at] = d;
    }
}

static jit_status add_axis(const program *p, layout *l, int64_t extent, const int64_t *stride) {
    bool keeps_row = p->has_row_structure && l->rank <= 1, continues = l->rank && !keeps_row;
    if (extent == 1 && (l->rank || !p->has_row_structure))
        return JIT_OK;
    for (unsigned i = 0; continues && i < l->operands; i++)
        continues =
            p->forms[i].is_table || stride[i] == l->stride[l->rank - 1][i] * l->extent[l->rank - 1];
    TRY(layout_add_axis(l, extent, continues));
    for (unsigned i = 0; !continues && i < l->operands; i++)
        if (!p->forms[i].is_table || l->rank != 2)
            l->stride[l->rank - 1][i] = stride[i];
    return JIT_OK;
}

static jit_status merge_axes(const program *p, const job_axes *axes, layout *l) {
    static const int64_t none[JIT_MAX_TENSORS] = {0};
    int order[JIT_MAX_RANK];
    order_axes(p, axes, l->operands, order);
    for (int d = 0; d < axes->rank && (l->rows || !d); d++)
        TRY(add_axis(p, l, axes->extent[order[d]], axes->stride[order[d]]));
    for (; l->rank < 2; l->rank++) {
        l->extent[l->rank] = l->rank ? l->rows != 0 : 1;
        for (unsigned i = 0; i < l->operands; i++)
            if (!p->forms[i].is_table || l->rank != 1)
                l->stride[l->rank][i] = none[i];
    }
    l->rows = 1;
    for (unsigned d = 1; d < l->rank; d++)
        l->rows *= l->extent[d];
    for (unsigned i = 0; i < l->operands; i++) {
        const operand_form *form = &p->forms[i];
        if (!p->has_row_structure && form->level == LEVEL_ELEMENT)
            l->own_extent[0][i] = l->extent[0];
        for (unsigned d = 1 + form->is_table; d < l->rank; d++)
            l->own_extent[d][i] = level_has_rows(form->level) && !form->is_table ? l->extent[d] : 1;
    }
    return JIT_OK;
}

static jit_status count_elements(const job_shape *job, layout *l) {
    bool overflows = false, is_empty = false;
    l->rows = 1;
    for (int axis = 0; axis < job->leading.rank; axis++) {
        overflows |= __builtin_mul_overflow(l->rows, job->leading.extents[axis], &l->rows);
        is_empty |= job->leading.extents[axis] == 0;
    }
    overflows |= __builtin_mul_overflow(l->rows, job->columns, &l->count);
    if (!is_empty && (overflows || l->count > MAX_SPAN || l->rows > MAX_SPAN))
        return fail(JIT_ERROR_ARGUMENT, "the operands have more than 2^56 elements");
    return JIT_OK;
}

jit_status level_layout_of(const program *p, const jit_call *call, layout *l) {
    job_shape job;
    job_axes axes; // too large to clear on every launch
    TRY(shapes_of_job(p, call->inputs, call->outputs, &job));
    TRY(count_elements(&job, l));
    axes.rank = job.leading.rank + 1;
    axes.extent[0] = job.columns;
    for (int d = 1; d < axes.rank; d++)
        axes.extent[d] = job.leading.extents[job.leading.rank - d];
    for (unsigned i = 0; i < l->operands; i++)
        TRY(place_operand(p, &job, i, layout_given_tensor(call, i), &axes, l));
    TRY(merge_axes(p, &axes, l));

    l->has_work = false;
    for (unsigned i = l->first_output; i < l->operands; i++)
        l->has_work |= !layout_is_empty(l, i) && (l->rows || !p->forms[i].is_table);
    if (l->has_work && ((p->needs_columns && !job.columns) || (p->needs_rows && !l->rows)))
        return fail(JIT_ERROR_ARGUMENT,
                    "%s takes a maximum or minimum, which needs at least one value, "
                    "but there are no %s",
                    p->name, p->needs_columns && !job.columns ? "columns" : "rows");
    return JIT_OK;
}
