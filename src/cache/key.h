// What stored code is looked up by.
#pragma once

#include "base/target.h"

typedef struct {
    slice kernel; // canonical
    const char *variant;
    const target *target;
    unsigned abi, oldest_abi; // the launch ABI's version, and the first that a pack may have
    // The rest of what decides the code: the generator, the options, and how the compiler is found.
    // The compiler's own files are checked by the stamp that is stored with the code. Packs do not
    // look at it.
    const char *recipe;
    const char *title; // for listings, and no part of the key; may be NULL
} cache_key;

// Code, and the kernels that it holds. They have one target, ABI and recipe.
typedef struct {
    const cache_key *keys;
    size_t key_count;
    slice code;
    const char *stamp; // of the compiler's files: see stamp_is_current()
} keyed_module;
