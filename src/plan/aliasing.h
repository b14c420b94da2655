// Whether operands share bytes.
#pragma once

#include "plan/layout.h"

// Fails if an output overlaps itself, another output, or an input that is not exactly itself.
jit_status aliasing_check(const program *p, const layout *l);
