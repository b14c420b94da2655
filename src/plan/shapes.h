// The shape of a call's job, and the shape that each operand has at its level.
#pragma once

#include "expr/program.h"

typedef struct {
    int rank;
    int64_t extents[JIT_MAX_RANK];
} tensor_shape;

typedef struct {
    tensor_shape leading; // the axes that count rows
    int64_t columns;      // of the kernel's shorter row
    bool has_last_axis;   // or else the job is one element, of rank zero
} job_shape;

// The tensors' ranks and extents are known to be sound. `outputs` may be NULL, and then the job is
// the least that the inputs need. A tensor of the wrong shape is named, with the shape wanted.
jit_status shapes_of_job(const program *p, const jit_tensor *inputs, const jit_tensor *outputs,
                         job_shape *job);
// The operand's shape where it is not broadcast. A table's first extent is -1: it may be any.
void shapes_of_operand(const program *p, const job_shape *job, size_t operand, tensor_shape *shape);
// How many of the tensor's axes, from the first, count rows.
int shapes_leading_rank(const program *p, const job_shape *job, size_t operand,
                        const jit_tensor *t);

// Such as "[4, 8]".
typedef struct {
    char text[256];
} shape_text;

shape_text shape_text_of(int rank, const int64_t *extents);
