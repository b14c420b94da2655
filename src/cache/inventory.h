// Everything that a pack or a cache file of any release holds. The file is never changed.
#pragma once

#include "cache/entries.h"

// Whether the file is an SQLite database. It is false for one that cannot be opened.
bool is_database(const char *path);

typedef enum {
    ENTRY_SOUND,
    ENTRY_TEXT_ONLY, // its kernel's text is whole, but its code, target or variant may not be
    ENTRY_RUINED,
} entry_state;

// It runs under LOCK_STORE, and a failure ends the listing.
typedef jit_status inventory_visitor(const entry *e, entry_state state, void *user);

// Fails if the file is neither a pack nor a cache, or may have lost entries.
jit_status inventory_take(const char *path, inventory_visitor *visit, void *user, bool *is_pack);
