// Packs: read-only files of compiled modules, which serve a host that has no compiler.
#pragma once

#include "base/text.h"
#include "cache/key.h"

// Appends the module that serves the key. A failure says why this pack does not.
jit_status pack_find(const char *path, const cache_key *key, text *code);

// The same modules in the same order give the same bytes. On failure an existing file is kept.
// Recipes, titles and stamps should be empty, since they tell of the machine that built the pack.
jit_status pack_write(const char *path, const keyed_module *modules, size_t count);
