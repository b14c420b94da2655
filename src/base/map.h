// A hash table from (bytes, tag) to a pointer. It lives in an arena, and entries are never removed.
// A zeroed map is empty.
#pragma once

#include "base/arena.h"

typedef struct {
    slice key;
    uint64_t tag, hash;
    void *value; // NULL in an empty slot
} map_entry;

typedef struct {
    map_entry *slots;
    size_t count, capacity;
} map;

void *map_get(const map *m, slice key, uint64_t tag);
// Adds or replaces. The key's bytes must outlive the map. False when there is no memory.
bool map_put(map *m, arena *a, slice key, uint64_t tag, void *value);
