#include "cache/database.h"

#include "base/lock.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LONGEST_PATH = 504, // SQLite allows 512 bytes for the journal's, which has a suffix
    LONGEST_SLEEP_MILLISECONDS = 20,
};

void database_fail(database *db, int failure, const char *cause) {
    if (db->failure)
        return;
    db->failure = failure;
    snprintf(db->cause, sizeof db->cause, "%s", cause);
}

static void check(database *db, int result) {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return;
    int reason = result == SQLITE_CANTOPEN ? sqlite3_system_errno(db->handle) : 0;
    if (result == SQLITE_IOERR_WRITE)
        sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_LAST_ERRNO, &reason);
    database_fail(db, result, reason ? strerror(reason) : sqlite3_errmsg(db->handle));
}

// SQLite's own timeout starts again with each statement, and a large write asks in every one.
static int wait_for_lock(void *waiter, int tries) {
    database *db = waiter;
    if (db->patience <= 0)
        return false;
    db->patience -= sqlite3_sleep(MIN(MIN(tries + 1, LONGEST_SLEEP_MILLISECONDS), db->patience));
    return true;
}

// SQLite refuses such a path with whatever errno was left over.
static void blame_long_path(database *db) {
    char resolved[PATH_MAX];
    if (strlen(realpath(db->path, resolved) ?: db->path) > LONGEST_PATH)
        snprintf(db->cause, sizeof db->cause, "SQLite opens no path of over %d bytes",
                 LONGEST_PATH);
}

void database_open(database *db, const char *path, const char *access) {
    *db = (database){.path = path, .limit = size_limit_enter()};
    text uri = {0};
    text_add(&uri, *path == '/' ? "file:" : "file:./"); // or ":memory:" would be no file
    for (const char *at = path; *at; at++)
        text_format(&uri, "%%%02x", (unsigned char)*at);
    text_format(&uri, "?%s", access);
    lock_take(LOCK_STORE);
    int flags = SQLITE_OPEN_URI | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    check(db, uri.failed ? SQLITE_NOMEM : sqlite3_open_v2(uri.data, &db->handle, flags, NULL));
    text_free(&uri);
    if (db->failure == SQLITE_CANTOPEN)
        blame_long_path(db);
    if (db->failure)
        return;
    sqlite3_extended_result_codes(db->handle, true);
    sqlite3_busy_handler(db->handle, wait_for_lock, db);
}

jit_status database_close(database *db) {
    sqlite3_close(db->handle);
    db->handle = NULL;
    lock_drop(LOCK_STORE);
    size_limit_leave(db->limit);
    return db->failure ? fail(JIT_ERROR_SYSTEM, "%s: %s", db->path, db->cause) : JIT_OK;
}

bool database_is_within_limit(const database *db) {
    struct stat about;
    return db->limit.bytes == UINT64_MAX ||
           (stat(db->path, &about) == 0 && (uint64_t)about.st_size <= db->limit.bytes);
}

static int bind(sqlite3_stmt *query, int index, const parameter *p) {
    if (p->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(query, index, p->number);
    if (p->type == SQLITE_BLOB)
        return sqlite3_bind_blob64(query, index, p->bytes.data, p->bytes.size, SQLITE_STATIC);
    return sqlite3_bind_text64(query, index, p->bytes.data, p->bytes.size, SQLITE_STATIC,
                               SQLITE_UTF8);
}

sqlite3_stmt *database_query(database *db, const char *sql, const parameter *parameters) {
    sqlite3_stmt *query = NULL;
    if (!db->failure)
        check(db, sqlite3_prepare_v2(db->handle, sql, -1, &query, NULL));
    for (int i = 0; !db->failure && parameters && parameters[i].type; i++)
        check(db, bind(query, i + 1, &parameters[i]));
    return query;
}

bool database_next_row(database *db, sqlite3_stmt *query) {
    int result = db->failure ? SQLITE_DONE : sqlite3_step(query);
    check(db, result);
    return result == SQLITE_ROW;
}

int64_t database_run(database *db, const char *sql, const parameter *parameters) {
    sqlite3_stmt *query = database_query(db, sql, parameters);
    int64_t number = database_next_row(db, query) ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return number;
}

void database_run_script(database *db, const char *sql) {
    if (!db->failure)
        check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

void database_flush(database *db) {
    int result = db->failure ? SQLITE_OK : sqlite3_db_cacheflush(db->handle);
    if (result != SQLITE_OK)
        database_fail(
            db, result,
            result == SQLITE_BUSY
                ? sqlite3_errstr(result)
                : "it cannot grow: the disk is full, or a quota or `ulimit -f` is reached");
}

void database_check_structure(database *db) {
    sqlite3_stmt *query = database_query(db, "PRAGMA integrity_check(1)", NULL);
    if (database_next_row(db, query) && strcmp(column_text(query, 0), "ok") != 0)
        database_fail(db, SQLITE_CORRUPT, "database disk image is malformed");
    sqlite3_finalize(query);
}

slice column_bytes(sqlite3_stmt *row, int column) {
    const char *data = sqlite3_column_blob(row, column);
    return data ? (slice){data, (size_t)sqlite3_column_bytes(row, column)} : slice_of("");
}

const char *column_text(sqlite3_stmt *row, int column) {
    return (const char *)sqlite3_column_text(row, column) ?: "";
}
