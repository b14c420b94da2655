#include "plan/compact.h"

#include <string.h>

jit_tensor layout_tensor(const program *p, const layout *l, unsigned operand, tensor_axes *axes) {
    for (unsigned d = 0; d < l->rank; d++) {
        axes->shape[l->rank - 1 - d] = l->extent[d];
        axes->strides[l->rank - 1 - d] = l->stride[d][operand];
    }
    return (jit_tensor){l->data[operand], program_operand(p, operand)->dtype, (int)l->rank,
                        axes->shape, axes->strides};
}

static int64_t held_extent(const layout *l, unsigned operand, unsigned axis) {
    return l->stride[axis][operand] ? l->extent[axis] : 1;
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
            stride *= l->extent[d];
        }
}

static void copy_axes(const layout *to, const layout *from, unsigned operand, unsigned axis,
                      char *write, const char *read) {
    int64_t size = from->size[operand], count = held_extent(from, operand, axis);
    int64_t write_step = to->stride[axis][operand] * size;
    int64_t read_step = from->stride[axis][operand] * size;
    if (axis == 0 && write_step == size && read_step == size) {
        memcpy(write, read, (size_t)(count * size));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        if (axis)
            copy_axes(to, from, operand, axis - 1, write + i * write_step, read + i * read_step);
        else
            memcpy(write + i * write_step, read + i * read_step, (size_t)size);
}

void layout_copy(const layout *to, const layout *from, unsigned operand) {
    copy_axes(to, from, operand, from->rank - 1, to->data[operand], from->data[operand]);
}
