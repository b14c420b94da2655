// The KERNEL operand, and the options that go with it.
#pragma once

#include "cli/command.h"

#define KERNEL_OPTIONS                                                                             \
    {"--dtype", "T",                                                                               \
     "the type of a bare expression, or of a definition's open types: f16, i32..."},               \
    {                                                                                              \
        "--backward", NULL, "take the kernel's gradient"                                           \
    }

typedef struct {
    jit_dtype named; // by --dtype
    jit_dtype of_files[JIT_MAX_TENSORS];
    size_t file_count;
} kernel_types;

// A type that is open, or a bare expression's, is the one named, else that of its file, else f32.
jit_status kernel_option_read(const arguments *args, const kernel_types *given,
                              jit_context *context, jit_kernel **kernel);
