// Many kernels in one module, since a compile has a large fixed cost.
#pragma once

#include "base/text.h"

// A zeroed one is empty.
typedef struct {
    struct {
        const char *text;
        jit_dtype type; // JIT_NO_DTYPE for a definition
    } kernels[2048];
    size_t count;
} batch;

void batch_add(batch *b, const char *kernel, jit_dtype type);
// Compiles the dense variants into the default context's cache, where jit_unary and its kin find
// them, and empties the batch. A NULL target means the device's.
jit_status batch_try(batch *b, const char *target_name);
// The same for the device, and it must succeed.
void batch_compile(batch *b);
