#include "cache/cache.h"

#include "base/files.h"
#include "base/stamp.h"
#include "cache/cache_file.h"

#include <string.h>
#include <time.h>

// Modules are evicted in the order of `used`, a clock that advances by the bytes that are stored. A
// hit moves its module to the front only once it has slipped back by a share of the limit, or after
// a long while, so a cache that is only read is hardly ever written.
enum { SLIP_SHARE = 8, TOUCH_SECONDS = 3600 };

jit_status cache_init(cache *c, const settings *s, arena *a) {
    const char *xdg = environment_get("XDG_CACHE_HOME"), *home = environment_get("HOME");
    *c = (cache){.settings = s, .blocked_at = arena_alloc(a, sizeof *c->blocked_at)};
    text path = {.failed = !c->blocked_at};
    if (s->named.cache_dir)
        path_add_absolute(&path, slice_of(s->named.cache_dir));
    else if (xdg && xdg[0] == '/')
        text_format(&path, "%s/hipjit", xdg);
    else if (home && home[0] == '/')
        text_format(&path, "%s/.cache/hipjit", home);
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

// Two paths may lead to one compiler. Its name still counts, since a program may act by that.
static bool recipes_agree(const char *a, const char *b) {
    if (strcmp(a, b) == 0)
        return true;
    size_t shared = strcspn(a, "\t") + 1;
    return a[shared - 1] && strncmp(a, b, shared) == 0 &&
           strcmp(basename(a + shared), basename(b + shared)) == 0 &&
           paths_are_one_file(a + shared, b + shared);
}

static bool matches(const entry *e, const cache_key *key) {
    return strcmp(e->variant, key->variant) == 0 && strcmp(e->target, key->target->name) == 0 &&
           e->abi == key->abi && recipes_agree(e->recipe, key->recipe);
}

// Clamped, so that a damaged value cannot overflow.
static int64_t use_clock(database *db) {
    return database_run(db, "SELECT max(0, min(max(used), 1 << 62)) FROM modules", NULL);
}

typedef struct {
    const cache_key *key;
    const char *members; // NULL for any module that holds the kernel
    text *code, *stamp;
    bool found;
} search;

// A hit does not wait for this, and stands if it fails.
static void touch(database *db, int64_t module, int64_t clock) {
    if (!database_is_within_limit(db))
        return;
    db->patience = 0;
    database attempt = *db;
    database_run_script(&attempt, "COMMIT; PRAGMA synchronous = OFF");
    database_run(&attempt, "UPDATE modules SET used = ?, used_at = ? WHERE id = ?",
                 PARAMETERS(AS_NUMBER(clock + 1), AS_NUMBER(time(NULL)), AS_NUMBER(module)));
    database_run(db, "BEGIN", NULL);
}

static void look_up(const cache *c, database *db, void *state) {
    search *s = state;
    entry e = {0};
    sqlite3_stmt *query = entries_of_kernel(db, s->key->kernel);
    while (!s->found && entries_next(db, query, &e))
        s->found = matches(&e, s->key) && (!s->members || strcmp(e.members, s->members) == 0) &&
                   stamp_is_current(slice_of(e.stamp)) && stamp_suits_search(slice_of(e.stamp)) &&
                   entry_is_sound(&e, entry_read_code(db, &e, s->code)) && !db->failure;
    if (s->found && s->stamp)
        text_add(s->stamp, e.stamp);
    sqlite3_finalize(query);
    if (!s->found)
        return;
    int64_t clock = use_clock(db);
    if (e.used < clock - c->settings->cache_limit / SLIP_SHARE ||
        e.used_at < time(NULL) - TOUCH_SECONDS)
        touch(db, e.module, clock);
}

static bool find(const cache *c, search s) {
    if (cache_file_use(c, CACHE_READ, look_up, &s) != JIT_OK && !s.found)
        settings_log(c->settings, "the cache cannot be read: %s", jit_last_error());
    return s.found;
}

bool cache_find(const cache *c, const cache_key *key, text *code, text *stamp) {
    return find(c, (search){.key = key, .code = code, .stamp = stamp});
}

bool cache_find_module(const cache *c, const cache_key *keys, size_t count, text *code) {
    digest members = members_digest(keys, count);
    return find(c, (search){.key = keys, .members = members.hex, .code = code});
}

// Whether the entry has lost its module, or has this key and is damaged or the same as the new one.
static bool is_in_the_way(database *db, const entry *e, const keyed_module *m, const cache_key *key,
                          digest members) {
    if (!matches(e, key))
        return !e->target[0];
    return (strcmp(e->members, members.hex) == 0 && strcmp(e->stamp, m->stamp) == 0) ||
           !entry_is_sound(e, entry_read_code(db, e, NULL));
}

static void make_way(database *db, const keyed_module *m, const cache_key *key, digest members) {
    entry e = {0};
    bool in_the_way = false;
    sqlite3_stmt *query = entries_of_kernel(db, key->kernel);
    while (!in_the_way && entries_next(db, query, &e))
        in_the_way = is_in_the_way(db, &e, m, key, members);
    sqlite3_finalize(query);
    if (in_the_way)
        entries_remove_module(db, e.module);
}

// Some damage, as to an index, lets a row be written but never read.
static void read_back(database *db, const cache_key *key) {
    entry e;
    bool found = false;
    sqlite3_stmt *query = entries_of_kernel(db, key->kernel);
    while (!found && entries_next(db, query, &e))
        found = matches(&e, key) && entry_is_sound(&e, entry_read_code(db, &e, NULL));
    sqlite3_finalize(query);
    if (!found)
        database_fail(db, SQLITE_CORRUPT, "what was stored cannot be found");
}

static void store(const cache *c, database *db, void *state) {
    const keyed_module *m = state;
    digest members = members_digest(m->keys, m->key_count);
    for (size_t i = 0; i < m->key_count; i++)
        make_way(db, m, &m->keys[i], members);
    entries_insert(db, m, use_clock(db) + (int64_t)m->code.size, time(NULL));
    for (size_t i = 0; i < m->key_count; i++)
        read_back(db, &m->keys[i]);
    cache_file_evict(c, db);
}

jit_status cache_store(const cache *c, const keyed_module *module) {
    // It would only push out everything else, and then itself.
    if (module->code.size > (uint64_t)c->settings->cache_limit)
        return fail(JIT_ERROR_SYSTEM, "a module of %zu bytes is larger than HIPJIT_CACHE_LIMIT",
                    module->code.size);
    return cache_file_use(c, CACHE_WRITE, store, (void *)module);
}

// Only a real write meets a full disk, a quota or a limit. This one outgrows any free pages.
static void try_writing(const cache *c, database *db, void *state) {
    (void)c, (void)state;
    database_run_script(db, "COMMIT; BEGIN IMMEDIATE");
    database_run(db, "INSERT INTO modules(code) VALUES(zeroblob(65536))", NULL);
    database_flush(db);
    database_run_script(db, "ROLLBACK; BEGIN");
}

jit_status cache_check(const cache *c) {
    return cache_file_use(c, CACHE_WRITE, try_writing, NULL);
}
