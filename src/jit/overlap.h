// Whether operands share bytes.
#pragma once

#include "jit/layout.h"

// Fails if an output overlaps itself, another output, or an input that is not exactly itself.
jit_status overlap_check(const program *p, const layout *l);
