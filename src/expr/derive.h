// Gradient kernels, by reverse-mode differentiation of the DAG. Each replaces the draft's
// signature and results with those that hipjit.h describes.
#pragma once

#include "expr/draft.h"

// The float inputs whose gradients are wanted, in the order of the outputs that hold them. The
// scalars are numbered after the inputs.
typedef struct {
    uint8_t positions[JIT_MAX_TENSORS];
    size_t count;
} gradient_list;

// What is wanted where no input is named: every float input that is not a table.
gradient_list derive_every_gradient(const draft *k);

// With `keep_values`, the kernel's own outputs stand before the gradients.
void derive_gradients(draft *k, const gradient_list *wanted, bool keep_values);
void derive_backward_from_output(draft *k);

// The first adds outputs per row, if having them spares the backward kernel a reading of its rows.
// The second takes them after its incoming gradients.
void derive_value_and_saved(draft *k);
void derive_backward_from_saved(draft *k, const gradient_list *wanted);
