// The KERNEL operand, and the options that go with it.
#pragma once

#include "base/text.h"
#include "cli/command.h"

#define KERNEL_OPTIONS                                                                             \
    {"--dtype", "T", "the type of a bare expression: f16, bf16, f32, i32..."}, {                   \
        "--backward", NULL, "take the kernel's gradient"                                           \
    }

// Appends the kernel's text, with "backward" before it if that was asked for. A bare expression
// with no --dtype gets the type `usual`. The text is known to parse.
jit_status kernel_option_read(const arguments *args, jit_dtype usual, text *spelling,
                              jit_dtype *dtype);
