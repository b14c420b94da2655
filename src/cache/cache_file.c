#include "cache/cache_file.h"

#include "base/clock.h"
#include "base/files.h"
#include "cache/ownership.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A writer holds the lock for about a millisecond, so a wait that runs out means a stopped process.
// For a while after that, each use only tries briefly.
enum { WAIT_MILLISECONDS = 2000, BRIEF_WAIT_MILLISECONDS = 10, BLOCKED_SECONDS = 10 };

// The journal stays the default, rollback: WAL fails in read-only folders and on network
// filesystems. Nothing is synced, since a file that a power cut damages is replaced.
static const char writing[] = "PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;"
                              "BEGIN IMMEDIATE";

static bool is_missing(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static jit_status check_placed(const cache *c) {
    if (!c->file)
        return fail(JIT_ERROR_SYSTEM, "there is no cache folder; set HIPJIT_CACHE_DIR or HOME");
    return JIT_OK;
}

// SQLite tries to read a file that it cannot create, and so reports only that there is none.
static jit_status prepare_folder(const cache *c) {
    TRY(folder_create(c->folder));
    return file_check_replaceable(c->file);
}

static jit_status check_trust(const cache *c) {
    if (c->settings->named.cache_dir)
        return JIT_OK;
    TRY(path_check_trusted(c->folder));
    return is_missing(c->file) ? JIT_OK : path_check_trusted(c->file);
}

// Gives whether there is a file. Opening a pipe would wait for ever.
static jit_status check_kind(const cache *c, bool *exists) {
    struct stat about;
    bool examined = stat(c->file, &about) == 0;
    *exists = examined || errno != ENOENT;
    if (examined && !S_ISREG(about.st_mode))
        return fail(JIT_ERROR_SYSTEM, "%s: it is not a file", c->file);
    return JIT_OK;
}

#define LEFT_ALONE ", and is left as it is; move it, or set HIPJIT_CACHE_DIR to another folder"

// Gives whether the file is of no known kind. Unless it is ours, the database has then failed.
static bool open_file(const cache *c, database *db, const char *access) {
    static const char *const refusals[] = {
        [FILE_PACK] = "it is a pack, not a cache" LEFT_ALONE,
        [FILE_FOREIGN] = "it is another program's database" LEFT_ALONE,
        [FILE_UNKNOWN] = "it is not a hipjit cache, or its header is damaged",
    };
    database_open(db, c->file, access);
    ownership owner = ownership_of(db);
    if (owner != FILE_OURS)
        database_fail(db, SQLITE_PERM, refusals[owner]);
    return owner == FILE_UNKNOWN;
}

// The cache needs the name back, but what cannot be recognised may be of value to someone.
static bool set_aside(const cache *c) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s.unknown-XXXXXX", c->file);
    int reserved = mkostemp(name, O_CLOEXEC);
    if (reserved < 0)
        return false;
    close(reserved);
    bool moved = rename(c->file, name) == 0;
    if (moved)
        settings_log(c->settings, "%s was not a cache, and is now %s", c->file, name);
    else
        unlink(name);
    return moved;
}

// Whether the file has its tables. One that is neither that nor empty is a failure. Nothing tells a
// damaged version from a later one.
static bool check_format(database *db) {
    int64_t version = database_run(db, "PRAGMA user_version", NULL);
    if (version > FORMAT_VERSION)
        database_fail(db, SQLITE_PERM,
                      "it is from a newer hipjit, or its header is damaged, and is left as it is; "
                      "delete it, or set HIPJIT_CACHE_DIR to another folder");
    if (version == FORMAT_VERSION)
        return true;
    if (database_run(db, "SELECT count(*) FROM sqlite_master", NULL))
        database_fail(db, SQLITE_NOTADB, "it is not a hipjit cache");
    return false;
}

static bool begin(database *db, cache_access access) {
    database_run(db, "BEGIN", NULL);
    bool has_tables = check_format(db);
    if (access == CACHE_READ)
        return has_tables;
    database_run(db, "COMMIT", NULL);
    if (!database_is_within_limit(db))
        database_fail(db, SQLITE_FULL, "it is larger than `ulimit -f` lets this process write");
    if (!has_tables) // so that the file shrinks as modules leave
        database_run(db, "PRAGMA auto_vacuum = FULL", NULL);
    database_run_script(db, writing);
    // Another process may have got there between the two transactions.
    if (!check_format(db))
        entries_create(db, CACHE_FILE_ID);
    return true;
}

static bool is_damaged(const cache *c, const database *db) {
    // A damaged header can mark the file as read-only.
    if (db->failure == SQLITE_READONLY)
        return euidaccess(c->file, W_OK) == 0;
    // Our statements are sound, so their errors are in the file's schema.
    int kind = db->failure & 0xff;
    return kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB || kind == SQLITE_ERROR ||
           kind == SQLITE_CONSTRAINT || kind == SQLITE_MISMATCH || kind == SQLITE_TOOBIG;
}

// Gives whether the path now leads elsewhere. Another process may have replaced the file already.
static bool discard_if_damaged(const cache *c, database *db, bool is_unknown) {
    int moved = 0;
    if (db->failure && db->handle)
        sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved || (is_unknown ? set_aside(c) : is_damaged(c, db) && unlink(c->file) == 0);
}

static jit_status attempt(const cache *c, cache_access access, cache_work *work, void *state,
                          bool *replaced) {
    database db;
    bool is_unknown = open_file(c, &db, access == CACHE_WRITE ? "mode=rwc" : "mode=rw");
    bool blocked = *c->blocked_at && clock_now() < *c->blocked_at + BLOCKED_SECONDS;
    db.patience = blocked ? BRIEF_WAIT_MILLISECONDS : WAIT_MILLISECONDS;
    if (begin(&db, access) && !db.failure)
        work(c, &db, state);
    database_run(&db, "COMMIT", NULL);
    if ((db.failure & 0xff) == SQLITE_BUSY && !blocked)
        *c->blocked_at = clock_now();
    if (access == CACHE_WRITE && !db.failure)
        *c->blocked_at = 0;
    *replaced = access == CACHE_WRITE && discard_if_damaged(c, &db, is_unknown);
    return database_close(&db);
}

jit_status cache_file_use(const cache *c, cache_access access, cache_work *work, void *state) {
    TRY(check_placed(c));
    bool exists = false;
    TRY(check_kind(c, &exists));
    if (access == CACHE_READ && !exists)
        return JIT_OK;
    if (access == CACHE_WRITE)
        TRY(prepare_folder(c));
    TRY(check_trust(c));
    bool replaced = false;
    jit_status status = attempt(c, access, work, state, &replaced);
    if (!replaced)
        return status;
    settings_log(c->settings, "starting the cache afresh: %s", jit_last_error());
    return attempt(c, access, work, state, &replaced);
}

jit_status cache_file_remove(const cache *c) {
    TRY(check_placed(c));
    bool exists = false;
    TRY(check_kind(c, &exists));
    if (!exists)
        return JIT_OK;
    TRY(check_trust(c));
    database db;
    if (open_file(c, &db, "mode=rw") && set_aside(c)) {
        db.failure = SQLITE_OK;
        return database_close(&db);
    }
    db.patience = WAIT_MILLISECONDS;
    // A writer must finish first, or its journal would be taken for the next file's. To lock an
    // empty file is to write it.
    if (check_format(&db))
        database_run(&db, "BEGIN IMMEDIATE", NULL);
    if (is_damaged(c, &db) || is_missing(c->file))
        db.failure = SQLITE_OK;
    if (!db.failure && unlink(c->file) != 0 && errno != ENOENT)
        database_fail(&db, SQLITE_PERM, strerror(errno));
    return database_close(&db);
}

int64_t cache_file_size(database *db) {
    int64_t pages = database_run(db, "PRAGMA page_count", NULL) -
                    database_run(db, "PRAGMA freelist_count", NULL);
    return pages * database_run(db, "PRAGMA page_size", NULL);
}

void cache_file_evict(const cache *c, database *db) {
    while (cache_file_size(db) > c->settings->cache_limit) {
        int64_t oldest = database_run(db, "SELECT id FROM modules ORDER BY used LIMIT 1", NULL);
        if (!oldest)
            return;
        entries_remove_module(db, oldest);
        if (sqlite3_changes(db->handle) != 1)
            database_fail(db, SQLITE_CORRUPT, "an index names a module that is not there");
    }
}
