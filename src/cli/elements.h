// Single elements in host memory, at any alignment.
#pragma once

#include "expr/types.h"

double element_real(const char *element, jit_dtype type);
// Rounds as a kernel's output does.
void element_set_real(char *element, jit_dtype type, double value);
// Sign-extended, for a signed type.
uint64_t element_integer(const char *element, jit_dtype type);
