// An operand's elements, moved between their own places and a buffer with no gaps.
#pragma once

#include "plan/layout.h"

// The operand as a tensor, which points to `axes`.
typedef struct {
    int64_t shape[MAX_RANK], strides[MAX_RANK];
} tensor_axes;

jit_tensor layout_tensor(const program *p, const layout *l, unsigned operand, tensor_axes *axes);

// Broadcast elements are held once.
size_t packed_size(const layout *l, unsigned operand);
// Points the operand at a buffer of that size. Nothing is copied.
void packed_place(layout *l, unsigned operand, char *buffer);
// Copies the operand between two layouts of one shape, and touches nothing between its elements.
void layout_copy(const layout *to, const layout *from, unsigned operand);
