#include "plan/compact.h"

#include <stdlib.h>
#include <string.h>

static bool has_axis(const program *p, const layout *l, unsigned operand, unsigned axis) {
    const operand_form *form = &p->forms[operand];
    if (!l->has_levels)
        return true;
    if (axis == 0)
        return level_has_columns(form->level);
    return form->is_table ? axis == 1 : level_has_rows(form->level);
}

jit_tensor layout_tensor(const program *p, const layout *l, unsigned operand, tensor_axes *axes) {
    int rank = 0;
    for (unsigned d = l->rank; d-- > 0;)
        if (has_axis(p, l, operand, d)) {
            axes->shape[rank] = layout_extent(l, operand, d);
            axes->strides[rank++] = l->stride[d][operand];
        }
    return (jit_tensor){l->data[operand], program_operand(p, operand)->dtype, rank, axes->shape,
                        axes->strides};
}

static int64_t held_extent(const layout *l, unsigned operand, unsigned axis) {
    int64_t extent = layout_extent(l, operand, axis);
    return l->stride[axis][operand] ? extent : extent != 0;
}

size_t packed_size(const layout *l, unsigned operand) {
    size_t size = l->size[operand];
    for (unsigned d = 0; d < l->rank; d++)
        size *= (size_t)held_extent(l, operand, d);
    return size;
}

void packed_place(layout *l, unsigned operand, char *buffer) {
    l->data[operand] = buffer;
    int64_t stride = 1;
    for (unsigned d = 0; d < l->rank; d++)
        if (l->stride[d][operand]) {
            l->stride[d][operand] = stride;
            stride *= layout_extent(l, operand, d);
        }
}

typedef struct {
    const layout *to, *from;
    unsigned operand;
    const char *before; // if set, what still equals it is not copied
} copying;

static void copy_bytes(const copying *c, char *write, const char *read, size_t size) {
    if (!c->before || memcmp(read, c->before + (read - c->from->data[c->operand]), size) != 0)
        memcpy(write, read, size);
}

static void copy_axes(const copying *c, unsigned axis, char *write, const char *read) {
    int64_t size = c->from->size[c->operand], count = held_extent(c->from, c->operand, axis);
    int64_t write_step = c->to->stride[axis][c->operand] * size;
    int64_t read_step = c->from->stride[axis][c->operand] * size;
    if (axis == 0 && write_step == size && read_step == size) {
        copy_bytes(c, write, read, (size_t)(count * size));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        if (axis)
            copy_axes(c, axis - 1, write + i * write_step, read + i * read_step);
        else
            copy_bytes(c, write + i * write_step, read + i * read_step, (size_t)size);
}

void layout_copy(const layout *to, const layout *from, unsigned operand, const char *before) {
    if (!layout_is_empty(from, operand))
        copy_axes(&(copying){to, from, operand, before}, from->rank - 1, to->data[operand],
                  from->data[operand]);
}

jit_status packed_fill(const program *p, const layout *packed, const layout *from, unsigned operand,
                       char **before) {
    size_t size = packed_size(from, operand);
    if (!size || !packed_is_read(p, operand))
        return JIT_OK;
    layout_copy(packed, from, operand, NULL);
    if (operand < from->first_output)
        return JIT_OK;
    if (!(*before = malloc(size)))
        return fail_memory();
    memcpy(*before, packed->data[operand], size);
    return JIT_OK;
}
