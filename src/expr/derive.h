// Gradient kernels, by reverse-mode differentiation of the DAG. Each replaces the draft's
// signature and results with those that hipjit.h describes.
#pragma once

#include "expr/draft.h"

void derive_backward(draft *k);
void derive_backward_from_output(draft *k);
void derive_value_and_grad(draft *k);
