// A call's operands, checked, broadcast, and reduced to as few axes as their strides allow.
#pragma once

#include "expr/program.h"

enum { MAX_RANK = 8, MAX_GIVEN_RANK = 64 };

// The operands are the inputs, then the outputs. Axis 0 is the first output's fastest, and that
// output's strides are positive. No extent is 1, except that a single element has one such axis.
typedef struct {
    unsigned rank, operands, first_output;
    int64_t count; // of elements; if it is zero, nothing else is set
    char *data[JIT_MAX_TENSORS];
    unsigned size[JIT_MAX_TENSORS]; // of an element
    int64_t extent[MAX_RANK];
    int64_t stride[MAX_RANK][JIT_MAX_TENSORS]; // in elements
} layout;

// Both refuse operands that overlap in a way that could change the result.
jit_status layout_of_call(const program *p, const jit_call *call, layout *l);
jit_status layout_of_array(const program *p, void *output, const void *input, size_t count,
                           layout *l);

// The shape that the inputs broadcast to. It has room for MAX_GIVEN_RANK axes.
jit_status layout_broadcast(const jit_tensor *inputs, size_t count, int *rank, int64_t *shape);

typedef struct {
    uintptr_t first, end;
} byte_range;

// From the operand's lowest byte to just past its highest.
static inline byte_range layout_range(const layout *l, unsigned operand) {
    byte_range range = {(uintptr_t)l->data[operand],
                        (uintptr_t)l->data[operand] + l->size[operand]};
    for (unsigned d = 0; d < l->rank; d++) {
        int64_t span = l->stride[d][operand] * (l->extent[d] - 1) * l->size[operand];
        *(span < 0 ? &range.first : &range.end) += (uintptr_t)span;
    }
    return range;
}

static inline const jit_parameter *operand_parameter(const program *p, size_t operand) {
    return operand < p->input_count ? &p->inputs[operand] : &p->outputs[operand - p->input_count];
}
