// NumPy's .npy files.
#pragma once

#include "cli/array.h"

// Reads the file's bytes, which are in the array's storage. Versions 1 to 3, either order of axes
// and of bytes. `name` is for messages.
jit_status npy_parse(array *a, const char *name);
jit_status npy_read(const char *path, array *a);

// Whether NumPy has this type. One that it lacks is saved as raw bits, as ml_dtypes does.
bool npy_has_type(jit_dtype type);
jit_status npy_write(const char *path, const array *a);
