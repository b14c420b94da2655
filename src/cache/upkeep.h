// Looking through the whole cache, and emptying it.
#pragma once

#include "cache/cache.h"
#include "cache/entries.h"

typedef struct {
    int64_t variants, modules, bytes;
    int64_t damaged;  // variants that fail their checksum; counted by cache_verify() alone
    int64_t outdated; // variants whose compiler has changed or gone; likewise
} cache_totals;

// It runs with the file locked, so it must be quick and may not use the cache.
typedef void entry_visitor(const entry *e, void *state);

// `visit` may be NULL.
jit_status cache_list(const cache *c, entry_visitor *visit, void *state, cache_totals *totals);
// Changes nothing. It visits the damaged entries, and fails if the file itself is unsound.
jit_status cache_verify(const cache *c, entry_visitor *visit, void *state, cache_totals *totals);
// Removes what is damaged, outdated or over the limit.
jit_status cache_prune(const cache *c);
jit_status cache_clear(const cache *c);
