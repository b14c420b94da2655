// Packs: read-only files of compiled modules, which serve a host that has no compiler.
#pragma once

#include "base/text.h"
#include "cache/key.h"

// Appends the module that serves the key. A failure says why this pack does not.
jit_status pack_find(const char *path, const cache_key *key, text *code);

// Fails unless the file opens as a pack.
jit_status pack_check(const char *path);
// The error for a pack whose code this release may not run, with the command that mends it.
jit_status pack_refuse_stale(const char *path, const char *reason);
// Whether code for one target runs on the other.
bool pack_target_serves(slice built, const char *wanted);

// The same modules in the same order give the same bytes. On failure an existing file is kept.
// Recipes, titles and stamps should be empty, since they tell of the machine that built the pack.
jit_status pack_write(const char *path, const keyed_module *modules, size_t count);
