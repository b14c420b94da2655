// The source of the variants for kernels with levels.
#pragma once

#include "templates/variant.h"

// What a variant's code can take.
typedef enum {
    ROWS_WHOLE,   // contiguous rows of whole, aligned vectors
    ROWS_SKEWED,  // contiguous rows of any length and alignment, on NVIDIA GPUs
    ROWS_RAGGED,  // any strides too
    ROWS_CROSSED, // short rows with any strides, several to a lane
} row_kind;

typedef struct {
    row_kind rows;
    bool is_held; // each team has one chunk, which stays in its registers; otherwise teams loop
} sweep_kind;

// Whether a block can take one set of rows after another, even with no sums across them. That loop
// costs a GPU's lanes registers, and there only a grid of 2^31 lanes needs it.
static inline bool sweep_has_rounds(sweep_kind kind, backend_kind backend) {
    return kind.rows == ROWS_RAGGED || backend == BACKEND_CPU;
}

jit_status sweep_write(struct module_writer *m, const kernel_variant *k, sweep_kind kind);
