// A kernel whose types are open has no code of its own. Each launch finds the kernel of its types.
#pragma once

#include "jit/kernel.h"

typedef struct closed_kernel {
    uint8_t types[JIT_MAX_TENSORS]; // of the written inputs that are open, and zero for the rest
    jit_kernel *kernel;
    struct closed_kernel *next;
} closed_kernel;

// The key is the `types` of a closed_kernel.
jit_status kernel_close_for(jit_kernel **k, const uint8_t key[JIT_MAX_TENSORS]);
jit_status kernel_close_open(jit_kernel **k, const jit_tensor *inputs, size_t count);

// Replaces a kernel whose types are open with the one for these inputs. Only their types are read.
static inline jit_status kernel_close(jit_kernel **k, const jit_tensor *inputs, size_t count) {
    return kernel_is_open(*k) ? kernel_close_open(k, inputs, count) : JIT_OK;
}
