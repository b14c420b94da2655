// One use of an SQLite file, under LOCK_STORE. The first failure is kept and makes every later call
// do nothing, so a caller checks once.
#pragma once

#include "base/size_limit.h"
#include "base/text.h"

#include <sqlite3.h>

typedef struct {
    sqlite3 *handle;
    const char *path;
    int patience; // milliseconds that it may still wait for other processes; zero at first
    int failure;  // SQLite's extended code
    char cause[200];
    size_limit limit;
} database;

// These take and drop the lock. A database must be closed even if it failed to open. `access` is
// the query of an SQLite URI, such as "mode=rw".
void database_open(database *db, const char *path, const char *access);
// Rolls back what was not committed. A failure becomes this thread's last error.
jit_status database_close(database *db);

// Whether the file is within `ulimit -f`. A write to one that is not could not even be rolled back.
bool database_is_within_limit(const database *db);

void database_fail(database *db, int failure, const char *cause);

// A statement's parameter. It must stay where it is until the statement ends.
typedef struct {
    int type; // zero ends a list
    int64_t number;
    slice bytes;
} parameter;

#define AS_NUMBER(value) ((parameter){SQLITE_INTEGER, .number = (int64_t)(value)})
#define AS_TEXT(string) ((parameter){SQLITE_TEXT, .bytes = slice_of(string)})
#define AS_BLOB(value) ((parameter){SQLITE_BLOB, .bytes = (value)})
#define PARAMETERS(...) ((const parameter[]){__VA_ARGS__, {0}})

// `parameters` may be NULL. The caller ends the query with sqlite3_finalize().
sqlite3_stmt *database_query(database *db, const char *sql, const parameter *parameters);
bool database_next_row(database *db, sqlite3_stmt *query);
// Runs one statement, and gives the first column of its first row, or zero.
int64_t database_run(database *db, const char *sql, const parameter *parameters);
void database_run_script(database *db, const char *sql);
// Writes what the transaction has changed so far, which can still be rolled back.
void database_flush(database *db);
// Reads the whole file, and fails the database unless SQLite finds it sound.
void database_check_structure(database *db);

// Never NULL. They last until the next row.
slice column_bytes(sqlite3_stmt *row, int column);
const char *column_text(sqlite3_stmt *row, int column);
