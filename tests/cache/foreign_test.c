// Files at the cache's path that are not the cache's own.
#include "base/files.h"
#include "cache/pack.h"
#include "cache/store.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const cache *c;

static void set_up(void) {
    sandbox_enter_cpu();
    c = open_cache();
    assert_ok(folder_create(c->folder));
}

TestSuite(foreign, .init = set_up, .fini = sandbox_leave);

static const char *fingerprint(void) {
    return RUN("sh", "-c", "cd \"$0\" && sha256sum *", c->folder).out;
}

static void assert_left_alone(const char *reason) {
    const char *before = fingerprint();
    cr_assert_str_eq(HIPJIT("run", "x*x", "--values", "3").out, "9\n");
    assert_fails(cache_check(c), JIT_ERROR_SYSTEM, reason);
    assert_fails(cache_prune(c), JIT_ERROR_SYSTEM, reason);
    assert_fails(cache_clear(c), JIT_ERROR_SYSTEM, reason);
    cr_assert_str_eq(fingerprint(), before);
    cr_assert(unlink(c->file) == 0);
}

Test(foreign, a_database_of_any_shape) {
    const char *shapes[] = {
        "CREATE TABLE notes(text); INSERT INTO notes VALUES('mine')",
        "CREATE TABLE modules(id); CREATE TABLE kernels(hash); PRAGMA user_version = 1",
        "PRAGMA auto_vacuum = FULL; CREATE TABLE notes(text)",
        "PRAGMA auto_vacuum = FULL; PRAGMA application_id = 7",
        "PRAGMA user_version = 9",
        "PRAGMA page_size = 512; VACUUM",
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        sqlite3_close(run_sql(c->file, shapes[i]));
        assert_left_alone("another program's database");
    }
}

// SQLite would fold the log into the file on closing it.
Test(foreign, a_database_whose_owner_died_with_work_in_its_log) {
    pid_t owner = fork();
    if (owner == 0) {
        run_sql(c->file, "PRAGMA journal_mode = WAL; CREATE TABLE notes(text)");
        _exit(0);
    }
    waitpid(owner, NULL, 0);
    assert_contains(fingerprint(), "kernels.db-wal");
    assert_left_alone("another program's database");
}

Test(foreign, a_pack_which_doctor_names_and_recording_leaves_too) {
    cache_key key = key_number(1);
    assert_ok(pack_write(c->file, &(keyed_module){&key, 1, code_number(1), ""}, 1));
    const char *before = fingerprint();
    assert_contains(HIPJIT("doctor").out, formatted("unusable %s: it is a pack", c->file));
    setenv("HIPJIT_RECORD", c->file, 1);
    assert_contains(HIPJIT("run", "x*x", "--values", "3").err, "it is not a manifest");
    unsetenv("HIPJIT_RECORD");
    cr_assert_str_eq(fingerprint(), before);
    assert_left_alone("it is a pack");
}

Test(foreign, a_pipe_is_not_opened) {
    cr_assert(mkfifo(c->file, 0600) == 0);
    cr_assert_not(finds_number(c, 0));
    assert_fails(store_number(c, 0), JIT_ERROR_SYSTEM, "not a file");
}

Test(foreign, a_file_of_no_known_kind_is_kept_under_another_name) {
    const char *contents[] = {"a", "my notes\n"};
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        sandbox_write("cache/kernels.db", slice_of(contents[i]));
        assert_ok(store_number(c, 0));
        cr_assert(finds_number(c, 0));
        outcome kept = RUN("sh", "-c", "cat \"$0\".unknown-* && rm \"$0\".unknown-*", c->file);
        cr_assert_str_eq(kept.out, contents[i]);
    }
}
