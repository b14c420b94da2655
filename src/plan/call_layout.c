#include "plan/call_layout.h"

#include "plan/aliasing.h"
#include "plan/level_layout.h"
#include "plan/shapes.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Before merging: the outputs' axes, slowest first, and each operand's stride along them.
typedef struct {
    int rank;
    const int64_t *shape;
    int64_t count;
    int64_t stride[JIT_MAX_RANK][JIT_MAX_TENSORS];
} given_axes;

static jit_status check_counts(const program *p, const jit_call *call) {
    if (call->input_count != p->input_count || call->output_count != p->output_count)
        return fail(JIT_ERROR_ARGUMENT, "%s takes %zu input%s and %zu output%s, not %zu and %zu",
                    p->name, p->input_count, p->input_count == 1 ? "" : "s", p->output_count,
                    p->output_count == 1 ? "" : "s", call->input_count, call->output_count);
    if ((call->input_count && !call->inputs) || !call->outputs)
        return fail(JIT_ERROR_ARGUMENT, "the call's inputs or outputs are NULL");
    return JIT_OK;
}

static jit_status check_tensor(const jit_tensor *t, const jit_parameter *wanted) {
    if (t->dtype != wanted->dtype)
        return fail(JIT_ERROR_ARGUMENT, "'%s' must be %s, not %s", wanted->name,
                    types[wanted->dtype].name, jit_dtype_name(t->dtype) ?: "of an unknown type");
    if (t->rank < 0 || t->rank > JIT_MAX_RANK)
        return fail(JIT_ERROR_ARGUMENT, "'%s' has rank %d; the limit is %d", wanted->name, t->rank,
                    JIT_MAX_RANK);
    if (t->rank && !t->shape)
        return fail(JIT_ERROR_ARGUMENT, "the shape of '%s' is NULL", wanted->name);
    for (int axis = 0; axis < t->rank; axis++)
        if (t->shape[axis] < 0)
            return fail(JIT_ERROR_ARGUMENT, "'%s' has a negative extent", wanted->name);
    return JIT_OK;
}

jit_status layout_check_inputs(const program *p, const jit_tensor *inputs, size_t count) {
    if (count != p->input_count || (count && !inputs))
        return fail(JIT_ERROR_ARGUMENT, "%s takes %zu input%s, not %zu", p->name, p->input_count,
                    p->input_count == 1 ? "" : "s", inputs ? count : 0);
    for (size_t i = 0; i < count; i++)
        TRY(check_tensor(&inputs[i], &p->inputs[i]));
    return JIT_OK;
}

static jit_status fail_shape(const char *name, const jit_tensor *t, bool output,
                             const given_axes *axes) {
    return fail(JIT_ERROR_ARGUMENT, "the shape of '%s', %s, %s %s", name,
                shape_text_of(t->rank, t->shape).text,
                output ? "differs from the first output's," : "does not broadcast to the output's,",
                shape_text_of(axes->rank, axes->shape).text);
}

// Fills the operand's strides, with zero where it is broadcast.
static jit_status broadcast(given_axes *axes, size_t operand, const jit_tensor *t, const char *name,
                            bool output) {
    int missing = axes->rank - t->rank;
    if (missing < 0 || (output && missing))
        return fail_shape(name, t, output, axes);
    uint64_t contiguous = 1;
    for (int axis = axes->rank - 1; axis >= 0; axis--) {
        int64_t extent = axis < missing ? 1 : t->shape[axis - missing];
        if (extent != axes->shape[axis] && (output || extent != 1))
            return fail_shape(name, t, output, axes);
        int64_t stride = extent == 1  ? 0
                         : t->strides ? t->strides[axis - missing]
                                      : (int64_t)contiguous;
        int64_t span = 0;
        if (axes->count &&
            (__builtin_mul_overflow(stride, (extent - 1) * types[t->dtype].size, &span) ||
             span > MAX_SPAN || span < -MAX_SPAN))
            return fail(JIT_ERROR_ARGUMENT, "the strides of '%s' span more than 2^56 bytes", name);
        axes->stride[axis][operand] = stride;
        contiguous *= (uint64_t)extent;
    }
    return JIT_OK;
}

static jit_status count_elements(const jit_tensor *t, int64_t *count) {
    bool overflow = false, empty = false;
    *count = 1;
    for (int axis = 0; axis < t->rank; axis++) {
        overflow |= __builtin_mul_overflow(*count, t->shape[axis], count);
        empty |= t->shape[axis] == 0;
    }
    if (!empty && (overflow || *count > MAX_SPAN))
        return fail(JIT_ERROR_ARGUMENT, "the operands have more than 2^56 elements");
    return JIT_OK;
}

static jit_status set_operand(layout *l, unsigned operand, const jit_parameter *about,
                              const void *data) {
    l->data[operand] = (char *)data;
    l->size[operand] = types[about->dtype].size;
    if (!data)
        return fail(JIT_ERROR_ARGUMENT, "the data of '%s' is NULL", about->name);
    if ((uintptr_t)data & (l->size[operand] - 1))
        return fail(JIT_ERROR_ARGUMENT, "the data of '%s' is not aligned to its %u-byte elements",
                    about->name, l->size[operand]);
    return JIT_OK;
}

// The axes that are longer than 1, by the first output's stride. Gives their count.
static int order_axes(const given_axes *axes, unsigned output, int *order) {
    int count = 0;
    for (int axis = axes->rank - 1; axis >= 0; axis--) {
        if (axes->shape[axis] == 1)
            continue;
        int at = count++;
        for (; at > 0 &&
               llabs(axes->stride[order[at - 1]][output]) > llabs(axes->stride[axis][output]);
             at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    return count;
}

static jit_status add_axis(layout *l, int64_t extent, int64_t *stride) {
    bool reversed = stride[l->first_output] < 0;
    bool continues = l->rank > 0;
    for (unsigned i = 0; i < l->operands; i++) {
        if (reversed) {
            l->data[i] += stride[i] * (extent - 1) * l->size[i];
            stride[i] = -stride[i];
        }
        continues = continues && stride[i] == l->stride[l->rank - 1][i] * l->extent[l->rank - 1];
    }
    TRY(layout_add_axis(l, extent, continues));
    for (unsigned i = 0; !continues && i < l->operands; i++)
        l->stride[l->rank - 1][i] = stride[i];
    return JIT_OK;
}

static void make_dense(layout *l) {
    l->rank = 1;
    l->extent[0] = l->count;
    for (unsigned i = 0; i < l->operands; i++)
        l->stride[0][i] = 1;
}

static void start(layout *l, const program *p) {
    l->rank = 0;
    l->has_levels = program_has_levels(p);
    l->first_output = (unsigned)p->input_count;
    l->operands = (unsigned)(p->input_count + p->output_count);
    assert(l->first_output < l->operands);
}

static jit_status lay_out_levels(const program *p, const jit_call *call, layout *l) {
    TRY(level_layout_of(p, call, l));
    for (unsigned i = 0; l->has_work && i < l->operands; i++) {
        l->data[i] = NULL;
        l->size[i] = types[program_operand(p, i)->dtype].size;
        if (!layout_is_empty(l, i))
            TRY(set_operand(l, i, program_operand(p, i), layout_given_tensor(call, i)->data));
    }
    return l->has_work ? aliasing_check(p, l) : JIT_OK;
}

jit_status layout_of_call(const program *p, const jit_call *call, layout *l) {
    TRY(check_counts(p, call));
    start(l, p);
    for (unsigned i = 0; i < l->operands; i++)
        TRY(check_tensor(layout_given_tensor(call, i), program_operand(p, i)));
    if (l->has_levels)
        return lay_out_levels(p, call, l);
    int64_t elements = 0;
    TRY(count_elements(call->outputs, &elements));
    given_axes axes; // too large to clear on every launch
    axes.rank = call->outputs->rank;
    axes.shape = call->outputs->shape;
    axes.count = l->count = elements;
    l->has_work = elements != 0;
    for (unsigned i = 0; i < l->operands; i++) {
        const jit_parameter *about = program_operand(p, i);
        const jit_tensor *tensor = layout_given_tensor(call, i);
        TRY(broadcast(&axes, i, tensor, about->name, i >= l->first_output));
        if (l->count)
            TRY(set_operand(l, i, about, tensor->data));
    }
    if (l->count == 0)
        return JIT_OK;

    int order[JIT_MAX_RANK], count = order_axes(&axes, l->first_output, order);
    for (int i = 0; i < count; i++)
        TRY(add_axis(l, axes.shape[order[i]], axes.stride[order[i]]));
    if (count == 0)
        make_dense(l);
    return aliasing_check(p, l);
}

static jit_status layout_of_row(const program *p, void *output, const void *input, int64_t count,
                                layout *l) {
    jit_tensor x = {(void *)input, p->inputs[0].dtype, 1, &count};
    job_shape job;
    TRY(shapes_of_job(p, &x, NULL, &job));
    tensor_shape shape;
    shapes_of_operand(p, &job, 1, &shape);
    if (p->forms[0].is_table || p->forms[1].is_table)
        return fail(JIT_ERROR_ARGUMENT, "jit_apply takes no table; use jit_launch for %s", p->name);
    jit_tensor y = {output, p->outputs[0].dtype, shape.rank, shape.extents};
    return lay_out_levels(
        p, &(jit_call){.inputs = &x, .input_count = 1, .outputs = &y, .output_count = 1}, l);
}

jit_status layout_of_array(const program *p, void *output, const void *input, size_t count,
                           layout *l) {
    if (p->input_count != 1 || p->output_count != 1)
        return fail(JIT_ERROR_ARGUMENT,
                    "jit_apply takes a kernel with one input and one output; use "
                    "jit_launch for %s",
                    p->name);
    if (count > (size_t)MAX_SPAN)
        return fail(JIT_ERROR_ARGUMENT, "the operands have more than 2^56 elements");
    start(l, p);
    l->count = (int64_t)count;
    l->has_work = count != 0;
    if (l->has_levels) // the array is one row
        return layout_of_row(p, output, input, l->count, l);
    if (count == 0)
        return JIT_OK;
    TRY(set_operand(l, 0, p->inputs, input));
    TRY(set_operand(l, 1, p->outputs, output));
    make_dense(l);
    return aliasing_check(p, l);
}

jit_status layout_broadcast(const jit_tensor *inputs, size_t count, int *rank, int64_t *shape) {
    *rank = 0;
    for (size_t i = 0; i < count; i++)
        *rank = MAX(*rank, inputs[i].rank);
    if (*rank > JIT_MAX_RANK)
        return fail(JIT_ERROR_ARGUMENT, "an input has rank %d; the limit is %d", *rank,
                    JIT_MAX_RANK);
    for (int back = 1; back <= *rank; back++) {
        int64_t *extent = &shape[*rank - back];
        *extent = 1;
        for (const jit_tensor *t = inputs; t < inputs + count; t++) {
            int64_t own = back <= t->rank ? t->shape[t->rank - back] : 1;
            if (own != 1 && *extent != 1 && own != *extent)
                return fail(JIT_ERROR_ARGUMENT,
                            "the inputs do not broadcast: one has %" PRId64
                            " elements along axis -%d, where another has %" PRId64,
                            *extent, back, own);
            *extent = own == 1 ? *extent : own;
        }
    }
    return JIT_OK;
}
