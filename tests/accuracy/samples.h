// The inputs on which an op is judged.
#pragma once

#include "accuracy/reference.h"

typedef struct {
    size_t count;
    void *inputs[MAX_INPUTS]; // arrays in the format
} samples;

// Every input of a one-input op in 8 or 16 bits; otherwise edge values and seeded samples. Fewer if
// size_cap() says so.
samples samples_make(const reference *r, const format *f);
void samples_free(samples *s);
