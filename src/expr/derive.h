// Gradient kernels, by reverse-mode differentiation of the DAG. Each replaces the program's
// signature and results with those that hipjit.h describes.
#pragma once

#include "expr/program.h"

void derive_backward(program *p);
void derive_backward_from_output(program *p);
void derive_value_and_grad(program *p);
