#pragma once

#include <stdio.h>
#include <stdlib.h>

// For what would crash or corrupt the real runtime. It ends the test at once: Criterion does not
// count an assertion that fails in a teardown.
static inline _Noreturn void misuse(const char *what) {
    fprintf(stderr, "misuse: %s\n", what);
    abort();
}
