// Merging, batching and the tiers; and workers that crash or hang.
#include "harness.h"

#include "base/files.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

TestSuite(fetch, .init = sandbox_enter_cpu, .fini = sandbox_leave);

static int begin_fetch(const char *kernel) {
    int socket = raw_connect();
    wire_request request = fetch_request(kernel);
    raw_send(socket, &request);
    return socket;
}

static wire_reply end_fetch(int socket) {
    wire_reply reply = raw_receive(socket);
    close(socket);
    return reply;
}

static void assert_code(wire_reply reply) {
    cr_assert_eq(reply.verdict, WIRE_DONE, "%s", reply.payload.data);
    assert_contains(reply.payload.data, "\177ELF");
}

static void assert_verdict(wire_reply reply, wire_verdict verdict, const char *part) {
    cr_assert_eq(reply.verdict, verdict, "%s", reply.payload.data);
    assert_contains(reply.payload.data, part);
}

// Leaves the only worker at the gate, so that what follows is queued.
static int occupy_worker(void) {
    gate_close();
    int socket = begin_fetch(adder(1));
    compiling_worker();
    return socket;
}

// Look-ups are made in order, so once a later one has failed, all before it have missed.
static void await_look_ups(void) {
    cr_assert_eq(end_fetch(begin_fetch("x +")).status, JIT_ERROR_KERNEL);
}

Test(fetch, sixty_four_processes_share_one_compile) {
    process daemon = SERVE(NULL), ranks[64];
    gate_close();
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        ranks[i] = adder_start(5);
    wait_until(metric("merged") == 63);
    gate_open();
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        adder_finish(ranks[i], 5);
    cr_assert_eq(metric("compiles"), 1);
    cr_assert(access(sandbox_path("cache/kernels.db"), F_OK) != 0, "a client compiled");
    daemon_stop(daemon);
}

Test(fetch, spellings_of_one_kernel_share_a_compile) {
    process daemon = SERVE(NULL);
    int first = occupy_worker(), second = begin_fetch("(x)+1 /* the same */");
    wait_until(metric("merged") == 1);
    gate_open();
    assert_code(end_fetch(first));
    assert_code(end_fetch(second));
    assert_code(end_fetch(begin_fetch("t = x; t + 1")));
    cr_assert_eq(metric("compiles"), 1);
    cr_assert_eq(metric("memory_hits"), 1);
    daemon_stop(daemon);
}

Test(fetch, hits_come_from_the_cache_and_then_from_memory_while_the_pool_is_busy) {
    process daemon = SERVE(NULL);
    assert_code(end_fetch(begin_fetch(adder(2))));
    daemon_stop(daemon);
    daemon = SERVE("--workers", "1");
    int held = occupy_worker();
    assert_code(end_fetch(begin_fetch(adder(2))));
    cr_assert(unlink(sandbox_path("daemon-cache/kernels.db")) == 0);
    assert_code(end_fetch(begin_fetch(adder(2))));
    cr_assert_eq(metric("cache_hits"), 1);
    cr_assert_eq(metric("memory_hits"), 1);
    cr_assert_eq(metric("workers_busy"), 1);
    gate_open();
    assert_code(end_fetch(held));
    daemon_stop(daemon);
}

Test(fetch, queued_misses_are_one_module_that_serves_each) {
    process daemon = SERVE("--workers", "1"), ranks[5];
    int held = occupy_worker();
    for (int i = 0; i < 5; i++)
        ranks[i] = adder_start(10 + i);
    wait_until(metric("queue") == 5);
    await_look_ups();
    gate_open();
    assert_code(end_fetch(held));
    for (int i = 0; i < 5; i++)
        adder_finish(ranks[i], 10 + i);
    cr_assert_eq(metric("compiles"), 6);
    cr_assert_eq(metric("modules"), 2);
    daemon_stop(daemon);
}

static void assert_only_guilty_fails(process daemon, int guilty, const char *cause) {
    int held = occupy_worker(), before = begin_fetch(adder(2)), bad = begin_fetch(adder(guilty));
    int after = begin_fetch(adder(3));
    wait_until(metric("queue") == 3);
    await_look_ups();
    gate_open();
    assert_code(end_fetch(held));
    assert_code(end_fetch(before));
    assert_verdict(end_fetch(bad), WIRE_FAILED, cause);
    assert_code(end_fetch(after));
    cr_assert_eq(metric("compiles"), 3);
    daemon_stop(daemon);
}

Test(fetch, a_crash_in_a_batch_fails_only_its_own_request) {
    assert_only_guilty_fails(SERVE("--workers", "1"), CRASHING, "SIGKILL");
}

Test(fetch, a_hang_in_a_batch_fails_only_its_own_request) {
    assert_only_guilty_fails(SERVE("--workers", "1", "--timeout", "3"), HANGING, "after 3 seconds");
}

Test(fetch, a_failure_is_not_remembered) {
    process daemon = SERVE("--workers", "1");
    int held = occupy_worker();
    kill(compiling_worker(), SIGKILL);
    assert_verdict(end_fetch(held), WIRE_FAILED, "SIGKILL");
    gate_open();
    assert_code(end_fetch(begin_fetch(adder(1))));
    daemon_stop(daemon);
}

Test(fetch, workers_have_a_lower_priority) {
    process daemon = SERVE(NULL);
    int held = occupy_worker(), own = getpriority(PRIO_PROCESS, (id_t)daemon.pid);
    cr_assert_eq(getpriority(PRIO_PROCESS, (id_t)compiling_worker()), MIN(own + 10, 19));
    gate_open();
    assert_code(end_fetch(held));
    daemon_stop(daemon);
}

Test(fetch, a_client_that_dies_leaves_the_others_their_compile_and_takes_its_queued_one) {
    process daemon = SERVE("--workers", "1");
    gate_close();
    process first = adder_start(1);
    compiling_worker();
    process second = adder_start(1), queued = adder_start(2);
    wait_until(metric("merged") == 1 && metric("queue") == 1);
    daemon_kill(first);
    daemon_kill(queued);
    wait_until(metric("connections") == 2);
    gate_open();
    adder_finish(second, 1);
    wait_until(metric("queue") == 0 && metric("workers_busy") == 0);
    cr_assert_eq(metric("compiles"), 1);
    daemon_stop(daemon);
}

Test(fetch, another_build_or_compiler_is_declined) {
    process daemon = SERVE(NULL);
    wire_request request = fetch_request("x");
    request.fetch.build = "0.0.1+other";
    assert_verdict(raw_ask(&request), WIRE_DECLINED, "another build");
    request.fetch.build = "";
    request.fetch.compiler = "/bin/false";
    assert_verdict(raw_ask(&request), WIRE_DECLINED, "another compiler");
    cr_assert_eq(metric("compiles"), 0);
    daemon_stop(daemon);
}

Test(fetch, a_compiler_that_was_searched_for_is_known_by_its_real_path) {
    const char *library = sandbox_write("hiprtc", slice_of("no library"));
    assert_ok(folder_create(sandbox_path("rocm/lib")));
    cr_assert_eq(symlink(library, sandbox_path("rocm/lib/libhiprtc.so.6")), 0);
    unsetenv("HIPJIT_HIPRTC");
    setenv("ROCM_PATH", sandbox_path("rocm"), 1);
    process daemon = SERVE(NULL);
    char real[PATH_MAX];
    wire_request request = fetch_request("x");
    request.fetch.target = "gfx9999";
    request.fetch.compiler = realpath(library, real);
    assert_verdict(raw_ask(&request), WIRE_FAILED, "cannot load hipRTC");
    daemon_stop(daemon);
}

Test(fetch, a_daemon_that_may_not_compile_declines_misses) {
    setenv("HIPJIT_COMPILE", "never", 1);
    process daemon = SERVE(NULL);
    assert_verdict(end_fetch(begin_fetch("x")), WIRE_DECLINED, "not stored");
    daemon_stop(daemon);
}

Test(fetch, it_compiles_for_a_gpu_that_it_does_not_have) {
    require_recent_hiprtc();
    process daemon = SERVE(NULL);
    outcome o = HIPJIT("compile", "sin(x)", "--dtype", "f16", "--arch", "gfx90a", "-o",
                       sandbox_path("code"));
    assert_contains(o.err, "served by the daemon");
    slice code = read_whole(sandbox_path("code"));
    cr_assert(memmem(code.data, code.size, "amdhsa--gfx90a", 14));
    cr_assert_eq(metric("compiles"), 1);
    daemon_stop(daemon);
}

Test(fetch, a_full_queue_declines) {
    process daemon = SERVE("--workers", "1");
    int held = occupy_worker(), sockets[210];
    // Large kernels fill it by their bytes.
    for (int i = 0; i < 210; i++)
        sockets[i] = begin_fetch(formatted("x + %d %64000s", i + 2, ""));
    wait_until(metric("declined") > 0);
    cr_assert_leq(metric("queue"), (12 << 20) / 64000);
    for (int i = 0; i < 210; i++)
        close(sockets[i]);
    wait_until(metric("connections") == 2);
    gate_open();
    assert_code(end_fetch(held));
    daemon_stop(daemon);
}
