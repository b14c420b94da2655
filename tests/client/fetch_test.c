// The library asks the daemon, and carries on when it cannot.
#include "server/harness.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(fetch, .init = sandbox_enter_cpu, .fini = sandbox_leave);

static void assert_adds(jit_context *c, int addend, uint64_t served, uint64_t compiled) {
    cr_assert(adds_rightly(c, addend), "%s", jit_last_error());
    cr_assert_eq(jit_count(c, JIT_DAEMON_HITS), served);
    cr_assert_eq(jit_count(c, JIT_COMPILES), compiled);
}

Test(fetch, the_daemon_is_used_whenever_it_answers) {
    assert_adds(NULL, 1, 0, 1);
    process daemon = SERVE(NULL);
    assert_adds(NULL, 2, 1, 1);
    daemon_kill(daemon);
    assert_adds(NULL, 3, 1, 2);
    daemon = SERVE(NULL);
    assert_adds(NULL, 4, 2, 2);
    daemon_stop(daemon);
}

Test(fetch, never_takes_what_the_daemon_holds_and_starts_no_compile) {
    process daemon = SERVE(NULL);
    assert_adds(NULL, 1, 1, 0);
    jit_context *strict = jit_context_create(&(jit_options){.compile = "never"});
    assert_adds(strict, 1, 1, 0);
    cr_assert(!adds_rightly(strict, 2));
    assert_fails(jit_last_status(), JIT_ERROR_NOT_CACHED, "x + 2");
    cr_assert_eq(metric("compiles"), 1);
    jit_context_destroy(strict);
    daemon_stop(daemon);
}

Test(fetch, a_named_compiler_must_be_the_daemons) {
    process daemon = SERVE(NULL);
    cr_assert(symlink("gated-cc", sandbox_path("link")) == 0);
    jit_context *same = jit_context_create(&(jit_options){.cc = sandbox_path("link")});
    jit_context *other = jit_context_create(&(jit_options){.cc = "cc"});
    assert_adds(same, 1, 1, 0);
    assert_adds(other, 1, 0, 1);
    jit_context_destroy(same);
    jit_context_destroy(other);
    daemon_stop(daemon);
}

Test(fetch, a_worker_that_is_killed_costs_no_answer) {
    process daemon = SERVE(NULL);
    assert_adds(NULL, CRASHING, 0, 1);
    assert_adds(NULL, 1, 1, 1);
    daemon_stop(daemon);
}

Test(fetch, a_daemon_that_is_killed_with_requests_compiling_merged_and_queued_costs_no_answer) {
    process daemon = SERVE("--workers", "1");
    gate_close();
    process compiling = adder_start(1);
    pid_t worker = compiling_worker();
    process merged = adder_start(1), queued = adder_start(2);
    wait_until(metric("merged") == 1 && metric("queue") == 1);
    daemon_kill(daemon);
    adder_finish(compiling, 1);
    adder_finish(merged, 1);
    adder_finish(queued, 2);
    wait_until(!process_is_alive(worker));
}

Test(fetch, a_daemon_that_is_stopped_in_mid_compile_or_before_costs_no_answer) {
    process daemon = SERVE(NULL);
    gate_close();
    process compiling = adder_start(1);
    compiling_worker();
    kill(daemon.pid, SIGSTOP);
    assert_adds(NULL, 2, 0, 1);
    adder_finish(compiling, 1);
    gate_open();
    kill(daemon.pid, SIGCONT);
    daemon_stop(daemon);
}

Test(fetch, a_silent_daemon_is_waited_for_once) {
    int listening = mock_listen(sandbox_path("socket"));
    for (int i = 1; i <= 3; i++)
        assert_adds(NULL, i, 0, (uint64_t)i);
    cr_assert(accept(listening, NULL, NULL) >= 0);
    cr_assert_eq(poll(&(struct pollfd){listening, POLLIN}, 1, 0), 0, "it connected again");
}

Test(fetch, a_compile_may_outlast_the_wait_for_a_silent_daemon) {
    process daemon = SERVE(NULL);
    gate_close();
    process rank = adder_start(1);
    compiling_worker();
    sleep(4);
    gate_open();
    adder_finish(rank, 1);
    cr_assert(access(sandbox_path("cache/kernels.db"), F_OK) != 0, "the client compiled");
    daemon_stop(daemon);
}

Test(fetch, a_reply_that_is_not_understood_costs_no_answer) {
    static const uint32_t replies[][6] = {
        {17, WIRE_VERSION + 1, WIRE_DONE, 0, 0},     // another version
        {17, WIRE_VERSION, 9, 0, 0},                 // no such verdict
        {100, WIRE_VERSION, WIRE_DONE, 0, 83},       // cut short, as by a kill
        {UINT32_MAX, WIRE_VERSION, WIRE_DONE, 0, 0}, // too large
    };
    int listening = mock_listen(sandbox_path("socket"));
    for (int i = 0; i < (int)COUNT_OF(replies); i++) {
        process rank = adder_start(i);
        int socket = accept4(listening, NULL, NULL, SOCK_CLOEXEC);
        cr_assert_eq(send(socket, replies[i], 21, MSG_NOSIGNAL), 21);
        close(socket);
        adder_finish(rank, i);
    }
}

Test(fetch, a_daemon_drops_what_it_remembers_when_its_compiler_is_upgraded) {
    process daemon = SERVE(NULL);
    wire_request request = fetch_request("x + 1");
    for (int i = 0; i < 2; i++)
        cr_assert_eq(raw_ask(&request).verdict, WIRE_DONE);
    cr_assert_eq(metric("compiles"), 1);
    cr_assert_eq(RUN("touch", "-d", "tomorrow", sandbox_path("gated-cc")).status, 0);
    usleep(2000);
    for (int i = 0; i < 2; i++)
        cr_assert_eq(raw_ask(&request).verdict, WIRE_DONE);
    cr_assert_eq(metric("compiles"), 2);
    daemon_stop(daemon);
}
