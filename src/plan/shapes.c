#include "plan/shapes.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

typedef struct {
    const program *p;
    const jit_tensor *inputs, *outputs;
    size_t count; // of the operands that were given
} operands;

static const jit_tensor *tensor_at(const operands *o, size_t i) {
    return i < o->p->input_count ? &o->inputs[i] : &o->outputs[i - o->p->input_count];
}

shape_text shape_text_of(int rank, const int64_t *extents) {
    shape_text shown = {"["};
    size_t size = 1;
    for (int axis = 0; axis < rank && size < sizeof shown.text - 32; axis++)
        size +=
            (size_t)snprintf(shown.text + size, 24, extents[axis] < 0 ? "%scount" : "%s%" PRId64,
                             axis ? ", " : "", extents[axis]);
    snprintf(shown.text + size, 2, "]");
    return shown;
}

// log2 of the columns that one of the operand's elements stands for.
static unsigned column_bits(const program *p, size_t i) {
    return level_group_bits(p->forms[i].level) + type_is_paired(program_operand(p, i)->dtype);
}

static bool is_long(const program *p, size_t i) {
    return p->has_two_lengths && !p->forms[i].is_short;
}

static bool follows_rows(const program *p, size_t i) {
    return level_has_rows(p->forms[i].level) && !p->forms[i].is_table;
}

// An unmarked input may be one element along the row, as in NumPy.
static bool may_repeat_along_row(const program *p, size_t i) {
    return i < p->input_count && p->forms[i].level == LEVEL_ELEMENT && !column_bits(p, i);
}

void shapes_of_operand(const program *p, const job_shape *job, size_t operand,
                       tensor_shape *shape) {
    const operand_form *form = &p->forms[operand];
    bool has_rows = follows_rows(p, operand);
    shape->rank = has_rows ? job->leading.rank : form->is_table;
    for (int axis = 0; axis < shape->rank; axis++)
        shape->extents[axis] = has_rows ? job->leading.extents[axis] : -1;
    if (level_has_columns(form->level) && (job->has_last_axis || !has_rows)) {
        unsigned bits = column_bits(p, operand);
        shape->extents[shape->rank++] =
            ((job->columns << is_long(p, operand)) + (1 << bits) - 1) >> bits;
    }
}

int shapes_leading_rank(const program *p, const job_shape *job, size_t operand,
                        const jit_tensor *t) {
    if (!follows_rows(p, operand))
        return 0;
    return p->forms[operand].level == LEVEL_ROW ? MIN(t->rank, job->leading.rank)
                                                : MAX(t->rank - 1, 0);
}

// How unsure the operand leaves a row's length. A last axis of 1 may stand for any length, so that
// is 1 only if nothing says more: a lone group does not, where the row need not be cut in two.
static unsigned doubt_of(const operands *o, size_t i) {
    const jit_tensor *t = tensor_at(o, i);
    unsigned bits = column_bits(o->p, i);
    if (t->shape[t->rank - 1] != 1)
        return bits;
    if (may_repeat_along_row(o->p, i))
        return (is_long(o->p, i) ? 3 : 1) * (MAX_GROUP_BITS + 1);
    return level_group_bits(o->p->forms[i].level) ? MAX_GROUP_BITS + 1 + bits : bits;
}

// The first operand that says most exactly how long a row is decides.
static jit_status find_columns(const operands *o, job_shape *job) {
    size_t teller = o->count;
    for (size_t i = 0; i < o->count; i++) {
        if (!level_has_columns(o->p->forms[i].level) || !tensor_at(o, i)->rank)
            continue;
        job->has_last_axis = true;
        if (teller == o->count || doubt_of(o, i) < doubt_of(o, teller))
            teller = i;
    }
    job->columns = 1;
    if (teller == o->count)
        return JIT_OK;
    const jit_tensor *t = tensor_at(o, teller);
    int64_t length = t->shape[t->rank - 1];
    const char *name = program_operand(o->p, teller)->name;
    if (length >> 48)
        return fail(JIT_ERROR_ARGUMENT, "a row of '%s' has over 2^48 elements", name);
    length <<= column_bits(o->p, teller);
    job->columns = length >> is_long(o->p, teller);
    if (is_long(o->p, teller) && length % 2)
        return fail(JIT_ERROR_ARGUMENT,
                    "a row of '%s' has %" PRId64 " columns, but halves and pairs "
                    "need an even number",
                    name, length);
    if (job->columns % o->p->column_multiple)
        return fail(JIT_ERROR_ARGUMENT,
                    "half a row has %" PRId64 " columns, going by '%s', but must "
                    "have a multiple of %u, so that no group spans both halves",
                    job->columns, name, o->p->column_multiple);
    for (size_t i = 0; i < o->p->input_count + o->p->output_count; i++)
        if (type_is_paired(program_operand(o->p, i)->dtype) &&
            (job->columns << is_long(o->p, i)) % 2)
            return fail(JIT_ERROR_ARGUMENT,
                        "'%s' lies two to a byte, so it needs an even number of "
                        "columns, not %" PRId64,
                        program_operand(o->p, i)->name, job->columns);
    return JIT_OK;
}

// An input that is per row may end in an axis of 1. Only where nothing else has leading axes can it
// add some.
static int find_leading_rank(const operands *o, job_shape *job) {
    int rank = 0;
    for (size_t i = 0; i < o->count; i++)
        if (follows_rows(o->p, i) && level_has_columns(o->p->forms[i].level))
            rank = MAX(rank, tensor_at(o, i)->rank);
    int leading = MAX(rank - 1, 0);
    for (size_t i = 0; rank <= 1 && i < o->count; i++) {
        const jit_tensor *t = tensor_at(o, i);
        if (o->p->forms[i].level == LEVEL_ROW && !(rank && t->rank == 1 && t->shape[0] == 1))
            leading = MAX(leading, MIN(t->rank, JIT_MAX_RANK - 1));
    }
    job->has_last_axis |= leading || o->p->has_two_lengths;
    return leading;
}

// An extent that does not fit those before it is left for the check to name. The operands with
// columns go first, since they are the less likely to be wrong.
static void find_leading(const operands *o, job_shape *job) {
    tensor_shape *leading = &job->leading;
    leading->rank = find_leading_rank(o, job);
    for (int axis = 0; axis < leading->rank; axis++)
        leading->extents[axis] = 1;
    for (size_t i = 0; i < 2 * o->count; i++) {
        size_t operand = i % o->count;
        const jit_tensor *t = tensor_at(o, operand);
        if ((operand < o->p->input_count && level_has_columns(o->p->forms[operand].level)) !=
            (i < o->count))
            continue;
        int rank = shapes_leading_rank(o->p, job, operand, t);
        for (int axis = 0; axis < rank; axis++) {
            int64_t *extent = &leading->extents[leading->rank - rank + axis];
            *extent = *extent == 1 ? t->shape[axis] : *extent;
        }
    }
}

static bool fits(const program *p, const job_shape *job, size_t i, const jit_tensor *t,
                 const tensor_shape *wanted) {
    level own = p->forms[i].level;
    bool broadcasts = i < p->input_count && follows_rows(p, i);
    int rank = t->rank;
    if (!level_has_columns(own) && !p->forms[i].is_table && rank == wanted->rank + 1 &&
        t->shape[rank - 1] == 1)
        rank--;
    if (rank > wanted->rank ||
        (rank < wanted->rank && (!broadcasts || (!rank && column_bits(p, i)))))
        return false;
    for (int back = 1; back <= rank; back++) {
        int64_t extent = t->shape[rank - back], want = wanted->extents[wanted->rank - back];
        bool is_last = back == 1 && level_has_columns(own) && job->has_last_axis;
        if (extent != want && want >= 0 &&
            !(extent == 1 && (is_last ? may_repeat_along_row(p, i) : broadcasts)))
            return false;
    }
    return true;
}

static jit_status check_operand(const operands *o, const job_shape *job, size_t i) {
    const program *p = o->p;
    const jit_tensor *t = tensor_at(o, i);
    tensor_shape wanted;
    shapes_of_operand(p, job, i, &wanted);
    if (fits(p, job, i, t, &wanted))
        return JIT_OK;
    bool broadcasts = i < p->input_count && follows_rows(p, i);
    return fail(JIT_ERROR_ARGUMENT, "'%s' has the shape %s, but is %s%s, and so must %s %s%s",
                program_operand(p, i)->name, shape_text_of(t->rank, t->shape).text,
                p->forms[i].is_table ? "a table" : level_name_of(p->forms[i].level).text,
                p->has_two_lengths && p->forms[i].is_short ? " of the short row" : "",
                broadcasts ? "have or broadcast to" : "have the shape",
                shape_text_of(wanted.rank, wanted.extents).text,
                type_is_paired(program_operand(p, i)->dtype) ? ", in bytes" : "");
}

jit_status shapes_of_job(const program *p, const jit_tensor *inputs, const jit_tensor *outputs,
                         job_shape *job) {
    const operands o = {p, inputs, outputs, p->input_count + (outputs ? p->output_count : 0)};
    // An output that is per column has a last axis, whether or not any input does.
    job->has_last_axis = false;
    for (size_t i = p->input_count; i < p->input_count + p->output_count; i++)
        job->has_last_axis |= level_has_columns(p->forms[i].level) && !follows_rows(p, i);
    TRY(find_columns(&o, job));
    find_leading(&o, job);
    for (size_t i = 0; i < o.count; i++)
        TRY(check_operand(&o, job, i));
    return JIT_OK;
}
