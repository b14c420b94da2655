#include "cache/entries.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// The large columns come last, so that reading the others does not read them.
static const char schema[] = MODULES_TABLE
    ";"
    "CREATE TABLE kernels(hash INTEGER, variant TEXT, module INTEGER, checksum TEXT, title TEXT,"
    " kernel BLOB);"
    "CREATE INDEX modules_by_use ON modules(used);"
    "CREATE INDEX kernels_by_hash ON kernels(hash);"
    "CREATE INDEX kernels_by_module ON kernels(module);";

#define SELECT_ENTRIES                                                                             \
    "SELECT kernel, variant, target, recipe, compiler, members, title, checksum, abi, module,"     \
    " length(code), used, used_at, hash FROM kernels LEFT JOIN modules ON id = module"

void entries_check_version(database *db) {
    if (database_run(db, "PRAGMA user_version", NULL) > FORMAT_VERSION)
        database_fail(db, SQLITE_NOTADB, "its format is from a newer hipjit");
}

void entries_create(database *db, int file_id) {
    char marks[80];
    snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %d", file_id,
             FORMAT_VERSION);
    database_run_script(db, schema);
    database_run_script(db, marks);
}

// It covers the key too, so that damage cannot pair one kernel with another's code.
static digest checksum_of(const entry *e, digest code) {
    char fields[256];
    snprintf(fields, sizeof fields, "%s %.32s %.48s %" PRId64 " %s %s %s", digest_of(e->kernel).hex,
             e->variant, e->target, e->abi, digest_of(slice_of(e->recipe)).hex,
             digest_of(slice_of(e->stamp)).hex, code.hex);
    return digest_of(slice_of(fields));
}

digest members_add(digest members, slice kernel, const char *variant) {
    char link[128];
    snprintf(link, sizeof link, "%s %s %.32s", members.hex, digest_of(kernel).hex, variant);
    return digest_of(slice_of(link));
}

digest members_digest(const cache_key *keys, size_t count) {
    digest members = {""};
    for (size_t i = 0; i < count; i++)
        members = members_add(members, keys[i].kernel, keys[i].variant);
    return members;
}

static void remove_kernels(database *db, int64_t module) {
    database_run(db, "DELETE FROM kernels WHERE module = ?", PARAMETERS(AS_NUMBER(module)));
}

void entries_insert(database *db, const keyed_module *m, int64_t used, int64_t used_at) {
    entry e = {.target = m->keys->target->name,
               .abi = m->keys->abi,
               .recipe = m->keys->recipe,
               .stamp = m->stamp};
    digest members = members_digest(m->keys, m->key_count), code = digest_of(m->code);
    database_run(db, "INSERT INTO modules VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                 PARAMETERS(AS_NUMBER(used), AS_NUMBER(used_at), AS_TEXT(e.target),
                            AS_NUMBER(e.abi), AS_TEXT(members.hex), AS_TEXT(e.recipe),
                            AS_TEXT(e.stamp), AS_BLOB(m->code)));
    e.module = db->failure ? 0 : sqlite3_last_insert_rowid(db->handle);
    // Damage may have left kernels of a lost module that had this ID.
    remove_kernels(db, e.module);
    for (size_t i = 0; i < m->key_count; i++) {
        e.kernel = m->keys[i].kernel;
        e.variant = m->keys[i].variant;
        digest checksum = checksum_of(&e, code);
        database_run(db, "INSERT INTO kernels VALUES(?, ?, ?, ?, ?, ?)",
                     PARAMETERS(AS_NUMBER(hash_bytes(e.kernel, 0)), AS_TEXT(e.variant),
                                AS_NUMBER(e.module), AS_TEXT(checksum.hex),
                                AS_TEXT(m->keys[i].title ?: ""), AS_BLOB(e.kernel)));
    }
}

void entries_remove_module(database *db, int64_t module) {
    remove_kernels(db, module);
    database_run(db, "DELETE FROM modules WHERE id = ?", PARAMETERS(AS_NUMBER(module)));
}

sqlite3_stmt *entries_of_kernel(database *db, slice kernel) {
    return database_query(db, SELECT_ENTRIES " WHERE hash = ? AND kernel = ?",
                          PARAMETERS(AS_NUMBER(hash_bytes(kernel, 0)), AS_BLOB(kernel)));
}

sqlite3_stmt *entries_all(database *db) {
    return database_query(db, SELECT_ENTRIES " ORDER BY module", NULL);
}

bool entries_next(database *db, sqlite3_stmt *query, entry *e) {
    if (!database_next_row(db, query))
        return false;
    const char **strings[] = {&e->variant, &e->target, &e->recipe,  &e->stamp,
                              &e->members, &e->title,  &e->checksum};
    int64_t *numbers[] = {&e->abi, &e->module, &e->code_size, &e->used, &e->used_at, &e->hash};
    int column = 0;
    e->kernel = column_bytes(query, column++);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = column_text(query, column++);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = sqlite3_column_int64(query, column++);
    return true;
}

digest entry_read_code(database *db, const entry *e, text *code) {
    sqlite3_stmt *query = database_query(db, "SELECT code FROM modules WHERE id = ?",
                                         PARAMETERS(AS_NUMBER(e->module)));
    slice stored = database_next_row(db, query) ? column_bytes(query, 0) : slice_of("");
    digest contents = digest_of(stored);
    if (code && entry_is_sound(e, contents)) {
        text_append(code, stored.data, stored.size);
        if (code->failed)
            database_fail(db, SQLITE_NOMEM, "out of memory");
    }
    sqlite3_finalize(query);
    return contents;
}

bool entry_is_sound(const entry *e, digest code) {
    return strcmp(e->checksum, checksum_of(e, code).hex) == 0;
}
