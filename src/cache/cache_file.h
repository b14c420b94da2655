// Opening the cache's file: trust, versions, locks and damage. Each use has its own connection, so
// that none outlives a fork or a replaced file.
#pragma once

#include "cache/entries.h"
#include "cache/place.h"

typedef void cache_work(const cache *c, database *db, void *state);

typedef enum {
    CACHE_READ,  // does nothing where there is no cache yet
    CACHE_WRITE, // creates the file; one that proves damaged is replaced, and the work done again
} cache_access;

// Does the work in one transaction.
jit_status cache_file_use(const cache *c, cache_access access, cache_work *work, void *state);
// Writes nothing. It leaves a newer hipjit's file or another's database, and fails.
jit_status cache_file_remove(const cache *c);

// The file's size once the transaction ends.
int64_t cache_file_size(database *db);
// Removes the least recently used modules until the file is within its limit.
void cache_file_evict(const cache *c, database *db);
