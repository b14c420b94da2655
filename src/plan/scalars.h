// Scalars as a caller gives them, to the bits that a kernel takes.
#pragma once

#include "expr/program.h"

double scalar_as_real(jit_scalar s);
// False if the integer type cannot hold the value exactly.
bool scalar_as_integer(jit_scalar s, jit_dtype type, uint64_t *bits);

// A value that an integer scalar cannot hold exactly is an error.
jit_status scalars_pack(const program *p, const jit_scalar *given, size_t count, uint64_t *words);
