// The tables that the cache and packs share. docs/cache.md describes them.
#pragma once

#include "base/hash.h"
#include "cache/database.h"
#include "cache/key.h"

// SQLite's user_version, and its application_id: "hjit" and "hjpk".
enum { FORMAT_VERSION = 1, CACHE_FILE_ID = 0x686a6974, PACK_FILE_ID = 0x686a706b };

#define MODULES_TABLE                                                                              \
    "CREATE TABLE modules(id INTEGER PRIMARY KEY, used INTEGER, used_at INTEGER, target TEXT,"     \
    " abi INTEGER, members TEXT, recipe TEXT, compiler TEXT, code BLOB)"

// One variant of one kernel. The strings last until the query's next row.
typedef struct {
    slice kernel;
    const char *variant, *target, *recipe, *stamp, *members, *title, *checksum;
    int64_t hash, abi, module, code_size;
    int64_t used, used_at; // see cache.c
} entry;

// How a pack is opened: it is never written or locked.
#define PACK_ACCESS "mode=ro&immutable=1"

// Fails the database if its format is a later one.
void entries_check_version(database *db);
void entries_create(database *db, int file_id);
void entries_insert(database *db, const keyed_module *module, int64_t used, int64_t used_at);
void entries_remove_module(database *db, int64_t module);

// Queries for entries_next(): one kernel's entries, and all, with each module's side by side.
sqlite3_stmt *entries_of_kernel(database *db, slice kernel);
sqlite3_stmt *entries_all(database *db);
bool entries_next(database *db, sqlite3_stmt *query, entry *e);

// Tells one list of kernels from another.
digest members_digest(const cache_key *keys, size_t count);
// The same a kernel at a time, from an empty digest.
digest members_add(digest members, slice kernel, const char *variant);

// Gives the digest of the entry's code. If `code` is not NULL and the entry is sound, the code is
// appended to it.
digest entry_read_code(database *db, const entry *e, text *code);
// Whether the key and the code are as they were stored.
bool entry_is_sound(const entry *e, digest code);
