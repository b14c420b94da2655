// Kernels' text as a fuzzer's input.
#pragma once

#include "base/target.h"
#include "expr/program.h"

// A type and a bare expression, or a definition. NULL if it is refused, as it must be, as a kernel.
program *parse_input(const char *data, size_t size);
// For LLVMFuzzerCustomMutator().
size_t mutate_kernel(char *data, size_t size, size_t room, unsigned seed);
// One of a few targets that differ in their families.
target some_target(size_t choice);
