// Locks, full disks, odd homes, crowds and sudden death.
#include "base/clock.h"
#include "base/files.h"
#include "cache/store.h"
#include "support/kernels.h"

#include <signal.h>
#include <stdlib.h>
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
    double start = clock_now();
    int served = 0;
    for (int n = 0; n < 25; n++)
        served += finds_number(c, 0) + (store_number(c, n) == JIT_OK);
    double waited = clock_now() - start;
    outcome o = process_finish(other);
    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
    cr_assert_eq(served, 0);
    cr_assert_lt(waited, 50, "a full wait for each use would take 100 seconds");
    cr_assert_str_eq(o.out, "-3\n");
    cr_assert(finds_number(c, 0));
}

// Writes then fail as on a full disk. Gives the limit to go back to.
static struct rlimit forbid_files_over(size_t bytes) {
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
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

Test(hostile, a_full_disk_can_be_cleared) {
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    struct rlimit usual = forbid_files_over(0);
    jit_status cleared = cache_clear(c);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_ok(cleared);
    cr_assert_not(finds_number(c, 0));
}

Test(hostile, a_read_only_cache_still_hits) {
    const cache *c = open_cache();
    assert_ok(store_number(c, 0));
    sqlite3_close(run_sql(c->file, "UPDATE modules SET used_at = 0")); // a hit would now write
    chmod(sandbox_path(""), 0755);
    chmod(c->folder, 0555);
    chmod(c->file, 0444);
    bool root = geteuid() == 0 && seteuid(NOBODY) == 0;
    bool hit = finds_number(c, 0);
    jit_status stored = store_number(c, 1);
    cr_assert(!root || seteuid(0) == 0);
    chmod(c->folder, 0700);
    cr_assert(hit && stored == JIT_ERROR_SYSTEM);
    cr_assert(finds_number(c, 0));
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
