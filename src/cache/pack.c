#include "cache/pack.h"

#include "base/files.h"
#include "base/lines.h"
#include "cache/entries.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

// Code that leaves a feature such as xnack unnamed runs with it on or off.
bool pack_target_serves(slice built, const char *wanted) {
    slice features = built, piece;
    if (!slice_next(&features, ':', &piece) ||
        !slices_equal(piece, (slice){wanted, strcspn(wanted, ":")}))
        return false;
    while (slice_next(&features, ':', &piece))
        if (!memmem(wanted, strlen(wanted), piece.data, piece.size))
            return false;
    return true;
}

// How near the entries of a kernel came to serving.
typedef struct {
    enum { NO_KERNEL, OTHER_TARGET, OTHER_ABI, OTHER_VARIANT, DAMAGED, SERVED } nearest;
    char targets[256]; // each with a space before and after
    int64_t abi;
} verdict;

static void consider(database *db, const entry *e, const cache_key *key, text *code, verdict *v) {
    if (!pack_target_serves(slice_of(e->target), key->target->name)) {
        v->nearest = MAX(v->nearest, OTHER_TARGET);
        char word[64];
        snprintf(word, sizeof word, " %s ", e->target);
        size_t used = strlen(v->targets);
        if (!strstr(v->targets, word))
            snprintf(v->targets + used, sizeof v->targets - used, "%s", word + 1);
    } else if (e->abi != key->abi) {
        v->nearest = MAX(v->nearest, OTHER_ABI);
        v->abi = e->abi;
    } else if (strcmp(e->variant, key->variant) != 0) {
        v->nearest = MAX(v->nearest, OTHER_VARIANT);
    } else {
        v->nearest = entry_is_sound(e, entry_read_code(db, e, code)) ? SERVED : DAMAGED;
    }
}

// As one word for a shell, and not as an option.
static void add_word(text *command, const char *path) {
    bool is_plain = !path[strspn(path, NAME_CHARACTERS "/.+-")];
    text_format(command, "%s%s", is_plain ? "" : "'", *path == '-' ? "./" : "");
    for (; *path; path++)
        text_format(command, *path == '\'' ? "'\\%c'" : "%c", *path);
    text_add(command, is_plain ? "" : "'");
}

jit_status pack_refuse_stale(const char *path, const char *reason) {
    text word = {0};
    add_word(&word, path);
    error_set(JIT_ERROR_NOT_CACHED, "%s: %s; migrate it with `hipjit prewarm %s -o %s`", path,
              reason, text_string(&word), text_string(&word));
    text_free(&word);
    return JIT_ERROR_NOT_CACHED;
}

static jit_status explain(const char *path, const cache_key *key, const verdict *v) {
    char reason[160];
    switch (v->nearest) {
    case NO_KERNEL:
        return fail(JIT_ERROR_NOT_CACHED, "%s: it does not have this kernel", path);
    case OTHER_TARGET:
        return fail(JIT_ERROR_NOT_CACHED, "%s: it has this kernel only for%sand not for %s", path,
                    v->targets, key->target->name);
    case OTHER_ABI:
        snprintf(reason, sizeof reason,
                 "its code is of format %" PRId64
                 ", from another release, and this hipjit runs format %u",
                 v->abi, key->abi);
        return pack_refuse_stale(path, reason);
    case OTHER_VARIANT:
        snprintf(reason, sizeof reason, "it has this kernel, but not its %s variant", key->variant);
        return pack_refuse_stale(path, reason);
    case DAMAGED:
        return fail(JIT_ERROR_NOT_CACHED, "%s: its code for this kernel is damaged", path);
    default:
        return JIT_OK;
    }
}

// The database must be closed if this succeeds.
static jit_status open_pack(database *db, const char *path) {
    struct stat about;
    if (stat(path, &about) != 0)
        return fail(JIT_ERROR_SYSTEM, "%s: %m", path);
    if (!S_ISREG(about.st_mode)) // opening a pipe would wait for ever
        return fail(JIT_ERROR_SYSTEM, "%s: it is not a file", path);
    database_open(db, path, PACK_ACCESS);
    if (database_run(db, "PRAGMA application_id", NULL) != PACK_FILE_ID)
        database_fail(db, SQLITE_NOTADB, "it is not a hipjit pack");
    entries_check_version(db);
    return JIT_OK;
}

jit_status pack_check(const char *path) {
    database db;
    TRY(open_pack(&db, path));
    return database_close(&db);
}

jit_status pack_find(const char *path, const cache_key *key, text *code) {
    database db;
    TRY(open_pack(&db, path));
    verdict v = {.targets = " "};
    sqlite3_stmt *query = entries_of_kernel(&db, key->kernel);
    for (entry e; v.nearest != SERVED && entries_next(&db, query, &e);)
        consider(&db, &e, key, code, &v);
    sqlite3_finalize(query);
    TRY(database_close(&db));
    return explain(path, key, &v);
}

jit_status pack_write(const char *path, const keyed_module *modules, size_t count) {
    database db;
    database_open(&db, path, "mode=memory");
    // Distributions differ in these defaults.
    database_run_script(&db, "PRAGMA page_size = 4096; PRAGMA secure_delete = ON; BEGIN");
    entries_create(&db, PACK_FILE_ID);
    for (size_t i = 0; i < count; i++)
        entries_insert(&db, &modules[i], 0, 0);
    database_run(&db, "COMMIT", NULL);
    sqlite3_int64 size = 0;
    char *image = db.failure ? NULL : (char *)sqlite3_serialize(db.handle, "main", &size, 0);
    if (!image)
        database_fail(&db, SQLITE_NOMEM, "out of memory");
    jit_status status = database_close(&db);
    if (status == JIT_OK)
        status = file_replace_durably(path, (slice){image, (size_t)size});
    sqlite3_free(image);
    return status;
}
