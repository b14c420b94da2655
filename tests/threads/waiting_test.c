// What a long compile holds up, and what ends the wait for it.
#include "base/wait.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// The compiler holds each kernel with a number from HELD to HELD + 9 for as long as the gate is
// there, and leaves a file for each.
enum { HELD = 717170 };

static void set_up(void) {
    sandbox_enter_cpu();
    const char *script =
        formatted("#!/bin/sh\ncd %s\nheld=$(cat \"$TMPDIR\"/*.c | grep -o '71717[0-9]' | head -1)\n"
                  "[ -n \"$held\" ] && touch $held && while [ -e gate ]; do sleep 0.02; done\n"
                  "cd - >/dev/null; exec cc \"$@\"\n",
                  sandbox_path(""));
    const char *compiler = sandbox_write("gated-cc", slice_of(script));
    chmod(compiler, 0700);
    setenv("HIPJIT_CC", compiler, 1);
    sandbox_write("gate", slice_of(""));
}

TestSuite(waiting, .init = set_up, .fini = sandbox_leave, .timeout = 120);

static bool adds(jit_context *c, int addend) {
    char expression[32];
    snprintf(expression, sizeof expression, "x + %d", addend);
    int32_t value = 7;
    return jit_apply(jit_unary_in(c, expression, I32), &value, &value, 1, NULL) == JIT_OK &&
           value == 7 + addend;
}

static void *add_in_thread(void *addend) {
    return adds(NULL, (int)(intptr_t)addend) ? addend : NULL;
}

static bool is_held(int addend) {
    return access(sandbox_path(formatted("%d", addend)), F_OK) == 0;
}

static pthread_t hold_compile(int addend) {
    pthread_t thread;
    pthread_create(&thread, NULL, add_in_thread, (void *)(intptr_t)addend);
    wait_until(is_held(addend));
    return thread;
}

static void release(pthread_t thread) {
    unlink(sandbox_path("gate"));
    void *right = NULL;
    pthread_join(thread, &right);
    cr_assert(right);
}

Test(waiting, hits_and_other_compiles_go_on_beside_more_slow_ones_than_the_pool_has_workers) {
    jit_context *earlier = jit_context_create(NULL);
    cr_assert(adds(earlier, 1));
    jit_context_destroy(earlier);
    pthread_t slow[6];
    for (int i = 0; i < 6; i++)
        slow[i] = hold_compile(HELD + i);
    cr_assert(adds(NULL, 1) && adds(NULL, 2));
    cr_assert(jit_count(NULL, JIT_CACHE_HITS) == 1 && jit_count(NULL, JIT_COMPILES) == 1);
    for (int i = 0; i < 6; i++)
        release(slow[i]);
}

Test(waiting, a_child_that_is_forked_meanwhile_gets_that_very_kernel) {
    pthread_t slow = hold_compile(HELD);
    pid_t child = fork();
    if (child == 0)
        _exit(adds(NULL, HELD) ? 0 : 1);
    release(slow);
    int status = -1;
    waitpid(child, &status, 0);
    cr_assert_eq(status, 0);
}

static _Thread_local bool is_impatient;

static bool stop_once_held(void) {
    return is_impatient && is_held(HELD);
}

static void assert_interrupted(void) {
    is_impatient = true;
    wait_set_interrupt_check(stop_once_held);
    cr_assert(!jit_unary(formatted("x + %d", HELD), I32));
    assert_fails(jit_last_status(), JIT_ERROR_SYSTEM, "interrupted");
    is_impatient = false;
}

Test(waiting, an_interrupt_ends_a_threads_own_compile_and_is_not_remembered) {
    assert_interrupted();
    unlink(sandbox_path("gate"));
    cr_assert(adds(NULL, HELD));
}

Test(waiting, an_interrupt_ends_the_wait_for_another_threads_compile_which_goes_on) {
    pthread_t slow = hold_compile(HELD);
    assert_interrupted();
    release(slow);
    cr_assert(adds(NULL, HELD));
    cr_assert_eq(jit_count(NULL, JIT_COMPILES), 1);
}

Test(waiting, an_interrupt_ends_the_wait_for_the_daemon_and_starts_no_compile_here) {
    process daemon = process_start((const char *const[]){build_path("hipjit"), "serve", NULL});
    wait_until(HIPJIT("status").status == 0);
    assert_interrupted();
    unlink(sandbox_path("gate"));
    cr_assert(adds(NULL, HELD));
    cr_assert_eq(jit_count(NULL, JIT_COMPILES), 0);
    HIPJIT("stop");
    process_finish(daemon);
}
