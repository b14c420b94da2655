// The layout of a call whose kernel has levels.
#pragma once

#include "plan/layout.h"

// The counts of tensors, and their types, ranks and extents, are known to be sound. It sets all but
// the operands' `data`, `size` and their number.
jit_status level_layout_of(const program *p, const jit_call *call, layout *l);
