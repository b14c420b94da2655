#include "cache/cache.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/lock.h"

#include <sqlite3.h>

enum {
    SCHEMA_VERSION = 1,
    BUSY_MILLISECONDS =
        1000, // a writer holds the lock for about one; compiling again beats waiting
};

// The journal is the default, rollback: WAL fails in read-only folders and on network filesystems.
static const char schema[] =
    "CREATE TABLE IF NOT EXISTS modules(id INTEGER PRIMARY KEY, checksum TEXT NOT NULL,"
    "  compiler TEXT NOT NULL, code BLOB NOT NULL);"
    "CREATE TABLE IF NOT EXISTS kernels(hash INTEGER NOT NULL, key BLOB NOT NULL,"
    "  module INTEGER NOT NULL);"
    "CREATE INDEX IF NOT EXISTS kernels_by_hash ON kernels(hash);"
    "PRAGMA user_version = 1;";

jit_status cache_init(cache *c, const settings *s, arena *a) {
    const char *xdg = environment_get("XDG_CACHE_HOME"), *home = environment_get("HOME");
    text path = {0};
    if (s->named.cache_dir)
        text_add(&path, s->named.cache_dir);
    else if (xdg && xdg[0] == '/')
        text_format(&path, "%s/hipjit", xdg);
    else if (home)
        text_format(&path, "%s/.cache/hipjit", home);
    *c = (cache){.settings = s};
    if (path.size) {
        c->folder = arena_copy(a, text_slice(&path));
        text_add(&path, "/kernels.db");
        c->file = arena_copy(a, text_slice(&path));
        path.failed |= !c->folder || !c->file;
    }
    jit_status status = text_status(&path);
    text_free(&path);
    return status;
}

static jit_status database_error(const cache *c, sqlite3 *db) {
    return fail(JIT_ERROR_SYSTEM, "%s: %s", c->file, sqlite3_errmsg(db));
}

static int schema_version(sqlite3 *db) {
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &query, NULL);
    int version = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int(query, 0) : -1;
    sqlite3_finalize(query);
    return version;
}

// Each use opens its own connection, so none outlives a fork or a replaced file. `db` must be
// closed, after a failure too. For writing, a transaction is begun.
static jit_status connect(const cache *c, bool writing, sqlite3 **db) {
    if (!c->file)
        return fail(JIT_ERROR_SYSTEM, "there is no cache folder; set HIPJIT_CACHE_DIR or HOME");
    if (writing)
        TRY(folder_create(c->folder));
    if (!c->settings->named.cache_dir)
        TRY(path_check_trusted(c->folder));
    if (sqlite3_open_v2(c->file, db, SQLITE_OPEN_READWRITE | (writing ? SQLITE_OPEN_CREATE : 0),
                        NULL))
        return database_error(c, *db);
    sqlite3_busy_timeout(*db, BUSY_MILLISECONDS);
    if (writing && sqlite3_exec(*db, "PRAGMA synchronous = OFF; BEGIN IMMEDIATE", NULL, NULL, NULL))
        return database_error(c, *db);
    int version = schema_version(*db);
    if (version > SCHEMA_VERSION)
        return fail(JIT_ERROR_SYSTEM, "%s is from a newer hipjit", c->file);
    if (version < 0 || (writing && version == 0 && sqlite3_exec(*db, schema, NULL, NULL, NULL)))
        return database_error(c, *db);
    return JIT_OK;
}

// Binds the key's hash and text as the statement's first two parameters.
static void bind_key(sqlite3_stmt *statement, const cache_key *key) {
    text whole = {0};
    text_format(&whole, "%u\n%s\n%s\n%.*s\n", key->abi, key->variant, key->target->name,
                SLICE_ARGS(key->recipe));
    text_append(&whole, key->kernel.data, key->kernel.size);
    sqlite3_bind_int64(statement, 1, (sqlite3_int64)hash_bytes(text_slice(&whole), 0));
    sqlite3_bind_blob64(statement, 2, whole.failed ? NULL : whole.data, whole.size,
                        SQLITE_TRANSIENT);
    text_free(&whole);
}

static slice column(sqlite3_stmt *row, int index) {
    const char *data = sqlite3_column_blob(row, index);
    return (slice){data ? data : "", (size_t)sqlite3_column_bytes(row, index)};
}

static bool find_in(sqlite3 *db, const cache_key *key, text *code) {
    sqlite3_stmt *query = NULL;
    if (sqlite3_prepare_v2(
            db,
            "SELECT compiler, checksum, code FROM kernels JOIN modules ON id = module"
            " WHERE hash = ?1 AND key = ?2",
            -1, &query, NULL))
        return false;
    bind_key(query, key);
    bool found = false;
    while (!found && sqlite3_step(query) == SQLITE_ROW) {
        slice stored = column(query, 2);
        found =
            stamp_is_current(column(query, 0)) && slice_is(column(query, 1), digest_of(stored).hex);
        if (found)
            text_append(code, stored.data, stored.size);
    }
    sqlite3_finalize(query);
    return found && !code->failed;
}

bool cache_find(const cache *c, const cache_key *key, text *code) {
    sqlite3 *db = NULL;
    lock_take(LOCK_STORE);
    bool found = connect(c, false, &db) == JIT_OK && find_in(db, key, code);
    sqlite3_close(db);
    lock_drop(LOCK_STORE);
    return found;
}

static bool insert(sqlite3 *db, const cache_key *keys, size_t count, slice code, slice stamp) {
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, "INSERT INTO modules VALUES(NULL, ?, ?, ?)", -1, &statement, NULL);
    sqlite3_bind_text(statement, 1, digest_of(code).hex, -1, SQLITE_TRANSIENT);
    sqlite3_bind_text(statement, 2, stamp.data, (int)stamp.size, SQLITE_STATIC);
    sqlite3_bind_blob64(statement, 3, code.data, code.size, SQLITE_STATIC);
    bool done = sqlite3_step(statement) == SQLITE_DONE;
    sqlite3_finalize(statement);

    sqlite3_prepare_v2(db, "INSERT INTO kernels VALUES(?, ?, ?)", -1, &statement, NULL);
    sqlite3_bind_int64(statement, 3, sqlite3_last_insert_rowid(db));
    for (size_t i = 0; done && i < count; i++) {
        bind_key(statement, &keys[i]);
        done = sqlite3_step(statement) == SQLITE_DONE;
        sqlite3_reset(statement);
    }
    sqlite3_finalize(statement);
    return done && sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) == SQLITE_OK;
}

void cache_store(const cache *c, const cache_key *keys, size_t count, slice code, slice stamp) {
    sqlite3 *db = NULL;
    lock_take(LOCK_STORE);
    jit_status status = connect(c, true, &db);
    if (status == JIT_OK && !insert(db, keys, count, code, stamp))
        status = database_error(c, db);
    sqlite3_close(db);
    lock_drop(LOCK_STORE);
    if (status != JIT_OK)
        settings_log(c->settings, "not cached: %s", jit_last_error());
}

jit_status cache_check(const cache *c) {
    sqlite3 *db = NULL;
    lock_take(LOCK_STORE);
    jit_status status = connect(c, true, &db);
    sqlite3_close(db);
    lock_drop(LOCK_STORE);
    return status;
}
