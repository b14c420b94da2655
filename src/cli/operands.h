// The inputs, scalars and outputs of `hipjit run`, from its command line.
#pragma once

#include "cli/array.h"
#include "cli/command.h"

typedef struct {
    array inputs[JIT_MAX_TENSORS], outputs[JIT_MAX_TENSORS];
    size_t input_count;
    bool raw_bits; // some file held a type that NumPy lacks, so its user can read such files
    jit_scalar scalars[JIT_MAX_SCALARS];
} run_operands;

// Reads the .npy operands. This comes first, since a kernel may take its types from them.
jit_status operands_read_files(const arguments *args, run_operands *o);
// Fills in the rest for this kernel, and checks that all are there and of the right types.
jit_status operands_complete(const arguments *args, jit_kernel *k, run_operands *o);
void operands_free(run_operands *o);
