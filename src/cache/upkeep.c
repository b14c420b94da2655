#include "cache/upkeep.h"

#include "base/stamp.h"
#include "cache/cache_file.h"

#include <string.h>

typedef struct {
    entry_visitor *visit;
    void *state;
    cache_totals totals;
    text useless; // the IDs of modules that can never hit
} survey;

static void list(const cache *c, database *db, void *state) {
    (void)c;
    survey *s = state;
    s->totals = (cache_totals){.variants = database_run(db, "SELECT count(*) FROM kernels", NULL),
                               .modules = database_run(db, "SELECT count(*) FROM modules", NULL),
                               .bytes = cache_file_size(db)};
    sqlite3_stmt *query = entries_all(db);
    for (entry e; s->visit && entries_next(db, query, &e);)
        s->visit(&e, s->state);
    sqlite3_finalize(query);
}

static void verify(const cache *c, database *db, void *state) {
    survey *s = state, counted = {0};
    database_check_structure(db);
    list(c, db, &counted);
    s->totals = counted.totals;
    text_truncate(&s->useless, 0);

    int64_t module = 0;
    digest code = {""};
    bool current = false;
    sqlite3_stmt *query = entries_all(db);
    for (entry e; entries_next(db, query, &e); module = e.module) {
        if (e.module != module) {
            code = entry_read_code(db, &e, NULL);
            current = stamp_is_current(slice_of(e.stamp));
        }
        bool sound = entry_is_sound(&e, code);
        s->totals.damaged += !sound;
        s->totals.outdated += sound && !current;
        if (!sound && s->visit)
            s->visit(&e, s->state);
        if (!sound || !current)
            text_append(&s->useless, &e.module, sizeof e.module);
    }
    sqlite3_finalize(query);
}

static void prune(const cache *c, database *db, void *state) {
    survey *s = state;
    verify(c, db, s);
    if (s->useless.failed)
        database_fail(db, SQLITE_NOMEM, "out of memory");
    for (size_t at = 0; at < s->useless.size; at += sizeof(int64_t)) {
        int64_t module = 0;
        memcpy(&module, s->useless.data + at, sizeof module);
        entries_remove_module(db, module);
    }
    cache_file_evict(c, db);
}

static jit_status run(const cache *c, cache_access access, cache_work *work, survey s,
                      cache_totals *totals) {
    jit_status status = cache_file_use(c, access, work, &s);
    if (totals)
        *totals = s.totals;
    text_free(&s.useless);
    return status;
}

jit_status cache_list(const cache *c, entry_visitor *visit, void *state, cache_totals *totals) {
    return run(c, CACHE_READ, list, (survey){visit, state}, totals);
}

jit_status cache_verify(const cache *c, entry_visitor *visit, void *state, cache_totals *totals) {
    return run(c, CACHE_READ, verify, (survey){visit, state}, totals);
}

jit_status cache_prune(const cache *c) {
    return run(c, CACHE_WRITE, prune, (survey){0}, NULL);
}

// Deleting rows would need room for a journal, and a full disk is a reason to clear the cache.
jit_status cache_clear(const cache *c) {
    return cache_file_remove(c);
}
