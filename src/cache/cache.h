// Compiled modules in SQLite. A fault here costs time, never an answer: it is a miss, or a module
// that is not kept. Any number of threads and processes may use one cache.
#pragma once

#include "base/text.h"
#include "cache/key.h"
#include "cache/place.h"

// Touches no file. The strings are put in the arena.
jit_status cache_init(cache *c, const settings *s, arena *a);

// Appends a module that holds this kernel, if it is stored whole and its compiler is unchanged.
// `stamp` may be NULL, and is otherwise given the compiler's.
bool cache_find(const cache *c, const cache_key *key, text *code, text *stamp);
// The same for the module that holds just these kernels, in this order.
bool cache_find_module(const cache *c, const cache_key *keys, size_t count, text *code);
// Replaces whatever damage is in the way, and evicts what no longer fits.
jit_status cache_store(const cache *c, const keyed_module *module);

// Whether modules can be stored, with the cause if not.
jit_status cache_check(const cache *c);
