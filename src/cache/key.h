// What stored code is looked up by.
#pragma once

#include "base/target.h"

typedef struct {
    slice kernel; // canonical
    const char *variant;
    const target *target;
    unsigned abi; // the launch ABI's version
    // The rest of what decides the code: the generator, the options, and how the compiler is found.
    // The compiler's own files are checked by the stamp that is stored with the code.
    slice recipe;
} cache_key;
