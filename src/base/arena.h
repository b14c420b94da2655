// Many allocations, freed together. A zeroed arena is empty.
#pragma once

#include "base/common.h"

typedef struct {
    struct arena_block *newest;
    size_t used;
} arena;

// Zeroed memory, aligned for any type; NULL when there is none.
void *arena_alloc(arena *a, size_t size);
// A terminated copy; NULL when there is no memory.
char *arena_copy(arena *a, slice s);
void arena_free(arena *a);
