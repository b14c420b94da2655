// An operand's elements, moved between their own places and a buffer with no gaps.
#pragma once

#include "plan/layout.h"

// The operand as a tensor of its level, which points to `axes`. A call made of these is the same
// job.
typedef struct {
    int64_t shape[MAX_RANK], strides[MAX_RANK];
} tensor_axes;

jit_tensor layout_tensor(const program *p, const layout *l, unsigned operand, tensor_axes *axes);

// Broadcast elements are held once.
size_t packed_size(const layout *l, unsigned operand);
// Points the operand at a buffer of that size. Nothing is copied.
void packed_place(layout *l, unsigned operand, char *buffer);
// Copies the operand between two layouts of one shape, and touches nothing between its elements.
// `before` is NULL, or an earlier copy of a packed `from`: then only the rows that differ from it
// are written, since another thread may be writing to the others.
void layout_copy(const layout *to, const layout *from, unsigned operand, const char *before);

// An output that is a table keeps the rows that a launch does not pick.
static inline bool packed_is_read(const program *p, unsigned operand) {
    return operand < p->input_count || p->forms[operand].is_table;
}

// Gives the packed operand what a launch needs to find in it. For an output, that is also left in
// `before`, which the caller frees.
jit_status packed_fill(const program *p, const layout *packed, const layout *from, unsigned operand,
                       char **before);
