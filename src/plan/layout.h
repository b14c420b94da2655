// A call's operands, checked, broadcast, and reduced to as few axes as their strides allow.
#pragma once

#include "expr/program.h"

enum { MAX_RANK = 8 };
// No machine has an address space this large, and sums of a few such spans cannot overflow.
#define MAX_SPAN ((int64_t)1 << 56)

// The operands are the inputs, then the outputs. Axis 0 is the first output's fastest, and that
// output's strides are positive. No extent is 1, except that a single element has one such axis.
//
// With levels, axis 0 is the columns, and there is at least one more. The others count the rows, in
// their own order and direction. An operand then has extents of its own, and a table's axis 1 is
// the one that is indexed.
typedef struct {
    unsigned rank, operands, first_output;
    bool has_levels;
    bool has_work; // some output has an element to write; if not, nothing else need be set
    int64_t rows;  // with levels
    int64_t count; // of the job's elements
    char *data[JIT_MAX_TENSORS];
    unsigned size[JIT_MAX_TENSORS]; // of an element
    int64_t extent[MAX_RANK];
    int64_t stride[MAX_RANK][JIT_MAX_TENSORS]; // in elements
    int64_t own_extent[MAX_RANK][JIT_MAX_TENSORS];
} layout;

static inline int64_t layout_extent(const layout *l, unsigned operand, unsigned axis) {
    return l->has_levels ? l->own_extent[axis][operand] : l->extent[axis];
}

static inline bool layout_is_empty(const layout *l, unsigned operand) {
    for (unsigned d = 0; d < l->rank; d++)
        if (!layout_extent(l, operand, d))
            return true;
    return false;
}

static inline const jit_tensor *layout_given_tensor(const jit_call *call, size_t operand) {
    return operand < call->input_count ? &call->inputs[operand]
                                       : &call->outputs[operand - call->input_count];
}

// Adds a slower axis. If it `continues` the last one in every operand, that one grows instead.
static inline jit_status layout_add_axis(layout *l, int64_t extent, bool continues) {
    if (continues)
        l->extent[l->rank - 1] *= extent;
    else if (l->rank < MAX_RANK)
        l->extent[l->rank++] = extent;
    else
        return fail(JIT_ERROR_ARGUMENT,
                    "the operands have more than %d axes that cannot be merged; make one of them "
                    "contiguous",
                    MAX_RANK);
    return JIT_OK;
}

typedef struct {
    uintptr_t first, end;
} byte_range;

// From the operand's lowest byte to just past its highest. It must not be empty.
static inline byte_range layout_range(const layout *l, unsigned operand) {
    byte_range range = {(uintptr_t)l->data[operand],
                        (uintptr_t)l->data[operand] + l->size[operand]};
    for (unsigned d = 0; d < l->rank; d++) {
        int64_t span =
            l->stride[d][operand] * (layout_extent(l, operand, d) - 1) * l->size[operand];
        *(span < 0 ? &range.first : &range.end) += (uintptr_t)span;
    }
    return range;
}
