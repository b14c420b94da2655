// A call of each op of the catalogue, for tests that must leave none out.
#pragma once

#include "expr/ops.h"

// Whether users can call it, with operands of this type as they are.
bool op_takes(op_id op, jit_dtype type);
// An expression of x, y, z and w, as many as the op has parameters, and of the integer n. A tuple
// is summed, after statements that go in `*statements`.
const char *call_of(op_id op, const char **statements);
