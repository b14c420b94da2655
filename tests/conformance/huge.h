// For tests that are too large for an emulator.
#pragma once

#include "support/sandbox.h"

#include <stdint.h>

static inline void skip_on_a_slow_device(void) {
    if (size_cap(SIZE_MAX) == SIZE_MAX)
        return;
    sandbox_leave();
    cr_skip_test("skipped: it is larger than HIPJIT_TEST_MAX_ELEMENTS");
}
