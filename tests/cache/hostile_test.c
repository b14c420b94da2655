// Locks, full disks, odd homes, crowds and sudden death.
#include "base/files.h"
#include "cache/store.h"
#include "support/kernels.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(hostile, .init = sandbox_enter_cpu, .fini = sandbox_leave);

enum { NOBODY = 65534 };

static void assert_answers(void) {
    outcome o = HIPJIT("run", "x*x", "--values", "3");
    cr_assert_eq(o.status, 0, "%s", o.err);
    cr_assert_str_eq(o.out, "9\n");
}

static int64_t slept;

static int note_sleep(sqlite3_vfs *system, int microseconds) {
    (void)system;
    slept += microseconds;
    return microseconds;
}

// SQLite's waits in this process are then added up, and take no time.
static void count_sleep(void) {
    static sqlite3_vfs counting;
    counting = *sqlite3_vfs_find(NULL);
    counting.zName = "counting";
    counting.xSleep = note_sleep;
    cr_assert(sqlite3_vfs_register(&counting, true) == SQLITE_OK);
}

Test(hostile, a_stopped_process_with_the_lock_costs_one_wait) {
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    pid_t holder = fork();
    if (holder == 0) {
        run_sql(c->file, "BEGIN EXCLUSIVE; DELETE FROM kernels");
        raise(SIGSTOP);
        _exit(0);
    }
    cr_assert(waitpid(holder, NULL, WUNTRACED) == holder);
    process other =
        process_start((const char *[]){build_path("hipjit"), "run", "-x", "--values", "3", NULL});
    count_sleep();
    int served = 0;
    for (int n = 0; n < 25; n++)
        served += finds_number(c, 0) + (store_number(c, n) == JIT_OK);
    outcome o = process_finish(other);
    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
    cr_assert_eq(served, 0);
    cr_assert_eq(slept, 2000000 + 49 * 10000);
    cr_assert_str_eq(o.out, "-3\n");
    cr_assert(finds_number(c, 0));
}

// A write that outgrows SQLite's page cache asks for the lock in each of its statements.
Test(hostile, a_stopped_reader_costs_a_large_store_one_wait) {
    static char code[4 << 20];
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    sqlite3 *reader = run_sql(c->file, "BEGIN; SELECT * FROM kernels");
    cache_key keys[] = {key_number(1), key_number(2)};
    keyed_module large = {keys, COUNT_OF(keys), {code, sizeof code}, ""};
    count_sleep();
    assert_fails(cache_store(c, &large), JIT_ERROR_SYSTEM, "locked");
    cr_assert_eq(slept, 2000000, "it waited for %g seconds", (double)slept * 1e-6);
    sqlite3_close(reader);
    assert_ok(cache_store(c, &large));
}

// The limit is the whole process's, so a host that uses SQLite itself may have set it.
Test(hostile, want_of_memory_is_not_taken_for_damage) {
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    jit_status stored = JIT_ERROR_SYSTEM;
    for (int64_t limit = 1024; stored != JIT_OK; limit += 64) {
        sqlite3_hard_heap_limit64(limit);
        stored = store_number(c, 1);
        sqlite3_hard_heap_limit64(0);
        cr_assert(finds_number(c, 0), "lost at a limit of %jd bytes", (intmax_t)limit);
    }
}

// Writes then fail as on a full disk. Gives the limit to go back to.
static struct rlimit forbid_files_over(size_t bytes) {
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, usual.rlim_max});
    return usual;
}

Test(hostile, a_full_disk_loses_nothing_that_was_stored) {
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    struct rlimit usual = forbid_files_over(read_whole(c->file).size);
    jit_status stored = store_number(c, 1);
    bool kept = finds_number(c, 0);
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_assert(stored == JIT_ERROR_SYSTEM && kept);
    assert_verifies(c);
    assert_ok(store_number(c, 1));
}

Test(hostile, a_cache_that_is_larger_than_the_limit_on_files_still_hits_and_is_not_written) {
    const cache *c = open_cache();
    for (int n = 0; n < 40; n++)
        assert_ok(store_number(c, n));
    sqlite3_close(run_sql(c->file, "UPDATE modules SET used_at = 0")); // a hit would now write
    slice before = read_whole(c->file);
    struct rlimit usual = forbid_files_over(before.size / 2);
    assert_fails(store_number(c, 40), JIT_ERROR_SYSTEM, "ulimit -f");
    cr_assert(finds_number(c, 0) && finds_number(c, 39));
    assert_answers();
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_assert(slices_equal(before, read_whole(c->file)));
}

Test(hostile, no_other_write_past_the_limit_on_files_ends_the_host) {
    setenv("HIPJIT_RECORD", sandbox_path("recorded"), 1);
    jit_context *remote = jit_context_create(&(jit_options){.device = "daemon"});
    struct rlimit usual = forbid_files_over(2);
    bool failed = !jit_unary("x*x", F32) && !jit_alloc_in(remote, 100) &&
                  file_replace_durably(sandbox_path("pack"), slice_of("abc")) != JIT_OK;
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_assert(failed);
    jit_context_destroy(remote);
}

Test(hostile, doctor_says_when_the_cache_cannot_grow) {
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    slice before = read_whole(c->file);
    assert_contains(HIPJIT("doctor").out, formatted("ok       %s", c->file));
    struct rlimit usual = forbid_files_over(before.size);
    outcome o = HIPJIT("doctor");
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_contains(o.out, formatted("unusable %s: it cannot grow", c->file));
    cr_assert(finds_number(c, 0));
    cr_assert(slices_equal(before, read_whole(c->file)));
}

Test(hostile, doctor_says_when_the_disk_is_full) {
    // In a mount namespace of its own, a shell makes a small disk for the cache and fills it.
    const char *script = "mount -t tmpfs -o size=1m none \"$1\" && \"$0\" compile x\n"
                         "cat /dev/zero >\"$1/filler\"; \"$0\" doctor; \"$0\" run x*x --values 3";
    require_installed(RUN("unshare", "-rm", "true").status == 0, "mount namespaces");
    const cache *c = open_cache();
    assert_ok(folder_create(c->folder));
    outcome o = RUN("unshare", "-rm", "sh", "-c", script, build_path("hipjit"), c->folder);
    assert_contains(o.out, formatted("unusable %s: database or disk is full", c->file));
    assert_contains(o.out, "\n9\n");
}

static void assert_clears_on_a_full_disk(const cache *c) {
    struct rlimit usual = forbid_files_over(0);
    jit_status cleared = cache_clear(c);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_ok(cleared);
    cr_assert_str_empty(RUN("ls", "-A", "--ignore=*.unknown-*", c->folder).out);
}

Test(hostile, a_full_disk_can_be_cleared_of_a_sound_absent_empty_or_ruined_file) {
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    assert_clears_on_a_full_disk(c);
    assert_clears_on_a_full_disk(c);
    sandbox_write("cache/kernels.db", slice_of(""));
    assert_clears_on_a_full_disk(c);
    sandbox_write("cache/kernels.db", code_number(0));
    assert_clears_on_a_full_disk(c);
}

// Root may write anywhere, so it acts as another user meanwhile.
static jit_status store_unprivileged(const cache *c, int n, bool *finds_first) {
    chmod(sandbox_path(""), 0755);
    bool root = geteuid() == 0 && seteuid(NOBODY) == 0;
    *finds_first = finds_number(c, 0);
    jit_status stored = store_number(c, n);
    cr_assert(!root || seteuid(0) == 0);
    chmod(c->folder, 0700);
    return stored;
}

Test(hostile, a_read_only_cache_still_hits) {
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    sqlite3_close(run_sql(c->file, "UPDATE modules SET used_at = 0")); // a hit would now write
    chmod(c->file, 0444);
    const mode_t folder_modes[] = {0555, 0777};
    for (size_t i = 0; i < COUNT_OF(folder_modes); i++) {
        bool hit = false;
        chmod(c->folder, folder_modes[i]);
        cr_assert(store_unprivileged(c, 1, &hit) == JIT_ERROR_SYSTEM && hit);
        cr_assert(finds_number(c, 0));
    }
}

Test(hostile, a_file_that_cannot_be_made_is_reported_with_its_cause) {
    const cache *c = open_cache();
    assert_ok(folder_create(c->folder));
    chmod(c->folder, 0555);
    assert_fails(store_unprivileged(c, 0, &(bool){0}), JIT_ERROR_SYSTEM, "Permission denied");
}

static const cache *cache_with_path_of(int size) {
    char *start = realpath(sandbox_path(""), NULL);
    const char *folder = formatted("%s/%0250d/", start, 0);
    free(start);
    int rest = size - (int)(strlen(folder) + strlen("/kernels.db"));
    setenv("HIPJIT_CACHE_DIR", formatted("%s%0*d", folder, rest, 0), 1);
    return open_cache();
}

Test(hostile, a_path_that_is_too_long_for_sqlite_is_reported_as_such) {
    assert_ok(store_number(cache_with_path_of(504), 0));
    assert_fails(store_number(cache_with_path_of(505), 0), JIT_ERROR_SYSTEM, "504 bytes");
    assert_answers();
}

Test(hostile, any_home_gives_the_answer) {
    unsetenv("HIPJIT_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    assert_answers();
    assert_fails(cache_check(open_cache()), JIT_ERROR_SYSTEM, "HIPJIT_CACHE_DIR");
    setenv("HOME", sandbox_write("a file", slice_of("")), 1);
    assert_answers();
    setenv("HOME", sandbox_path("not/made/yet"), 1);
    assert_answers();
    assert_contains(HIPJIT("compile", "x*x").err, "cache hit");
}

Test(hostile, a_default_cache_that_others_control_is_not_used) {
    unsetenv("HIPJIT_CACHE_DIR");
    setenv("XDG_CACHE_HOME", sandbox_path("xdg"), 1);
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    const char *places[] = {c->folder, c->file};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        chmod(places[i], 0777);
        cr_assert_not(finds_number(c, 0));
        assert_fails(store_number(c, 1), JIT_ERROR_SYSTEM, "other users can write");
        chmod(places[i], 0700);
        if (geteuid() == 0 && chown(places[i], NOBODY, 0) == 0) {
            cr_assert_not(finds_number(c, 0));
            cr_assert(chown(places[i], 0, 0) == 0);
        }
        cr_assert(finds_number(c, 0));
    }
}

// WAL needs memory that is shared between hosts, which a network filesystem cannot give.
Test(hostile, the_file_is_in_rollback_mode_and_alone_in_its_folder) {
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    slice file = read_whole(c->file);
    cr_assert(file.data[18] == 1 && file.data[19] == 1);
    cr_assert_str_eq(RUN("ls", "-A", c->folder).out, "kernels.db\n");
}

Test(hostile, thirty_two_processes_on_an_empty_cache_all_succeed) {
    enum { KERNELS = 8 };
    process crowd[32];
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        crowd[i] = process_start((const char *[]){
            build_path("hipjit"), "run", formatted("x + %zu", i % KERNELS), "--values", "1", NULL});
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        outcome o = process_finish(crowd[i]);
        cr_assert_eq(o.status, 0, "%s", o.err);
        cr_assert_str_eq(o.out, formatted("%zu\n", 1 + i % KERNELS));
    }
    assert_verifies(open_cache());
    assert_contains(HIPJIT("cache", "list").out, "variants 8, modules 8");
}

// Stores for ever, and writes a byte once it has begun.
static _Noreturn void keep_storing(const cache *c, int first, int begun) {
    for (int n = first;; n++)
        if (store_number(c, n) != JIT_OK || (n == first && write(begun, "", 1) != 1))
            _exit(1);
}

Test(hostile, two_hundred_kills_during_writes_leave_a_cache_that_verifies) {
    setenv("HIPJIT_CACHE_LIMIT", "300K", 1); // so that evictions are interrupted too
    const cache *c = open_cache();
    uint64_t seed = 200;
    int in_mid_write = 0;
    for (int round = 0; round < 200; round++) {
        int ends[2], status = 0;
        cr_assert(pipe(ends) == 0);
        pid_t writer = fork();
        if (writer == 0)
            keep_storing(c, round * 1000, ends[1]);
        close(ends[1]);
        cr_assert(read(ends[0], &(char){0}, 1) == 1);
        close(ends[0]);
        usleep((useconds_t)random_between(&seed, 0, 3000));
        kill(writer, SIGKILL);
        cr_assert(waitpid(writer, &status, 0) == writer && WIFSIGNALED(status));
        in_mid_write += access(sandbox_path("cache/kernels.db-journal"), F_OK) == 0;
        assert_verifies(c);
    }
    cr_assert_gt(in_mid_write, 0, "no kill came during a write");
}
