// An array in host memory, and its elements as text.
#pragma once

#include "base/text.h"
#include "plan/layout.h"

// A zeroed one is empty. Where a type lies two to a byte, the shape and the count are of bytes.
typedef struct {
    jit_dtype dtype; // JIT_NO_DTYPE for raw bits, as NumPy saves the types that it lacks
    unsigned element_size;
    int rank;
    int64_t shape[JIT_MAX_RANK];
    bool first_index_fastest;
    size_t count;
    text storage;
    char *data; // within `storage`
} array;

// Sets `count` from the shape, or fails if there would be too many bytes to count.
jit_status array_measure(array *a);
// Gives an array whose type and shape are set room for its elements.
jit_status array_allocate(array *a);
// Rounds every element to another float type. The array must be of floats.
jit_status array_convert(array *a, jit_dtype to);
void array_free(array *a);

// A number as people type it: 3, -0.5, 1e-8, 0x1p-4, inf, nan, true.
jit_status scalar_parse(slice word, jit_scalar *value);
// Numbers separated by commas or blanks, with brackets around each row if there are several. An
// integer type must hold each exactly.
jit_status array_parse(const char *list, jit_dtype dtype, array *a);
// An element a line, last index fastest, with the digits that identify each as a double.
void array_print(const array *a);
