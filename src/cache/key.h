// What stored code is looked up by.
#pragma once

#include "base/target.h"

#define SOURCE_VARIANT "source" // what a user's source is filed under

typedef struct {
    slice kernel; // canonical
    const char *variant;
    const target *target;
    unsigned abi; // the module's format; zero for a user's source
    // The rest of what decides the code: the generator, the options, a tab, and how the compiler is
    // found. The compiler's own files are checked by the stamp that is stored with the code. Packs
    // do not look at it.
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
