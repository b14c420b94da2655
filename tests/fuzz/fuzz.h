// What the fuzz targets share.
#pragma once

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

// libFuzzer calls this with each input, in a buffer of exactly its size.
int LLVMFuzzerTestOneInput(const char *data, size_t size);

// Stops the run, and has libFuzzer keep the input, unless the condition holds.
#define require(condition) required(condition, #condition, __FILE__, __LINE__)

static inline void required(bool holds, const char *condition, const char *file, int line) {
    if (holds)
        return;
    fprintf(stderr, "%s:%d: not true: %s\nlast error: %s\n", file, line, condition,
            jit_last_error());
    abort();
}
