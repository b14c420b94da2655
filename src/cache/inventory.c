#include "cache/inventory.h"

#include "cache/ownership.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { WAIT_MILLISECONDS = 2000 }; // for a process that is writing to a cache

bool is_database(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || !about.st_size)
        return false;
    database db;
    database_open(&db, path, "mode=ro");
    bool recognised = ownership_of(&db) != FILE_UNKNOWN && !db.failure;
    db.failure = SQLITE_OK;
    database_close(&db);
    return recognised;
}

// The module whose entries are being read.
typedef struct {
    int64_t id;
    digest code, stored_members, members;
    bool is_sound;
} module_tally;

// A row that has gone leaves no trace but in its module's digest of members.
static void check_members(database *db, const module_tally *m) {
    if (!m->is_sound || strcmp(m->members.hex, m->stored_members.hex) == 0)
        return;
    char cause[80];
    snprintf(cause, sizeof cause, "it is damaged: module %jd has lost entries", (intmax_t)m->id);
    database_fail(db, SQLITE_CORRUPT, cause);
}

static entry_state state_of(const entry *e, digest code) {
    if (entry_is_sound(e, code))
        return ENTRY_SOUND;
    return hash_bytes(e->kernel, 0) == (uint64_t)e->hash ? ENTRY_TEXT_ONLY : ENTRY_RUINED;
}

static jit_status visit_all(database *db, inventory_visitor *visit, void *user) {
    jit_status status = JIT_OK;
    module_tally m = {0};
    sqlite3_stmt *query = entries_all(db);
    for (entry e; status == JIT_OK && entries_next(db, query, &e);) {
        if (e.module != m.id) {
            check_members(db, &m);
            m = (module_tally){e.module, entry_read_code(db, &e, NULL), .is_sound = true};
            snprintf(m.stored_members.hex, sizeof m.stored_members.hex, "%s", e.members);
        }
        entry_state state = state_of(&e, m.code);
        m.is_sound &= state == ENTRY_SOUND;
        m.members = members_add(m.members, e.kernel, e.variant);
        status = visit(&e, state, user);
    }
    sqlite3_finalize(query);
    if (status != JIT_OK)
        return status;
    check_members(db, &m);
    int64_t orphan = database_run(
        db, "SELECT id FROM modules WHERE id NOT IN (SELECT module FROM kernels)", NULL);
    check_members(db, &(module_tally){orphan, .members = {"none"}, .is_sound = orphan != 0});
    return JIT_OK;
}

jit_status inventory_take(const char *path, inventory_visitor *visit, void *user, bool *is_pack) {
    database db;
    database_open(&db, path, "mode=ro");
    ownership owner = ownership_of(&db);
    *is_pack = owner == FILE_PACK;
    if (*is_pack) { // which may be on a filesystem that has no locks
        database_close(&db);
        database_open(&db, path, PACK_ACCESS);
    } else if (owner != FILE_OURS) {
        database_fail(&db, SQLITE_NOTADB, "it is a database, but not a hipjit pack or cache");
    }
    db.patience = WAIT_MILLISECONDS;
    database_run(&db, "BEGIN", NULL);
    entries_check_version(&db);
    database_check_structure(&db);
    jit_status status = visit_all(&db, visit, user);
    return database_close(&db) ?: status;
}
