// Seeded kernels that mix levels, and an evaluator for them that owes nothing to the library.
#pragma once

#include "rows/arrays.h"

// What a value varies with. With both rows and columns, `group` neighbours share a value.
typedef struct {
    bool rows, columns, is_short;
    int group;
} spread;

typedef struct {
    int op, a, b;
    spread spread;
} step;

enum { KERNEL_INPUTS = 6, KERNEL_OUTPUTS = 3, MOST_STEPS = 20 };

// The first steps are the inputs, and the last are the outputs.
typedef struct {
    jit_dtype dtypes[KERNEL_INPUTS]; // the first is also the outputs'
    step steps[MOST_STEPS];
    int count, column_multiple;
    bool of_pairs; // or else its cuts and joins are of halves
    const char *text;
} random_kernel;

random_kernel random_kernel_of(jit_dtype dtype, uint64_t *seed);
shape shape_of(spread s, shape job);
// The last extent of `job` is a multiple of the kernel's `column_multiple`. Some inputs broadcast.
void random_inputs(const random_kernel *k, shape job, uint64_t *seed, array *inputs);

// A rounding of one part in N in each operation moves `value` by no more than `doubt`/N.
typedef struct {
    array value, doubt;
} evaluated;

void random_kernel_evaluate(const random_kernel *k, const array *inputs, evaluated *outputs);
