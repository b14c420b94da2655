// Holds one op to the accuracy contract, forward and backward, in every float type.
#pragma once

#include "accuracy/reference.h"

// If HIPJIT_TEST_ULP_FILE names a file, the worst errors are appended to it as lines of target,
// kernel, type, direction and ULPs, with tabs between.
void sweep(const reference *r);
