// Starting, stopping, and who may connect.
#include "harness.h"

#include "base/files.h"

#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(lifecycle, .init = sandbox_enter_cpu, .fini = sandbox_leave);

static void assert_exit(outcome o, int status, const char *part) {
    cr_assert_eq(o.status, status, "%s", o.err);
    assert_contains(o.err, part);
}

static mode_t mode_of(const char *path) {
    struct stat about;
    cr_assert(stat(path, &about) == 0);
    return about.st_mode & ACCESSPERMS;
}

Test(lifecycle, a_second_daemon_refuses_and_leaves_the_first_alone) {
    process daemon = SERVE(NULL);
    assert_exit(HIPJIT("serve"), 1, "already running");
    cr_assert(unlink(sandbox_path("socket.lock")) == 0);
    assert_exit(HIPJIT("serve"), 1, "already running");
    cr_assert_eq(metric("pid"), daemon.pid);
    daemon_stop(daemon);
}

Test(lifecycle, serves_with_its_standard_descriptors_closed) {
    process daemon = process_start((const char *const[]){
        "sh", "-c", "exec \"$0\" serve <&- >&- 2>&-", build_path("hipjit"), NULL});
    wait_until(HIPJIT("status").status == 0);
    daemon_stop(daemon);
}

Test(lifecycle, learns_how_a_child_ended_though_started_with_sigchld_ignored) {
    process daemon = process_start((const char *const[]){"env", "--ignore-signal=CHLD",
                                                         "HIPJIT_WORKER=/bin/false",
                                                         build_path("hipjit"), "serve", NULL});
    wait_until(HIPJIT("status").status == 0);
    wire_request request = fetch_request(adder(1));
    assert_contains(raw_ask(&request).payload.data, "exited with status 1");
    daemon_stop(daemon);
}

Test(lifecycle, a_stale_socket_is_recovered) {
    daemon_kill(SERVE(NULL));
    cr_assert(access(sandbox_path("socket"), F_OK) == 0);
    assert_exit(HIPJIT("status"), 1, "no daemon listens");
    daemon_stop(SERVE(NULL));
    cr_assert(access(sandbox_path("socket"), F_OK) != 0);
}

Test(lifecycle, bad_paths_and_options_are_explained) {
    assert_exit(HIPJIT("serve", "--workers", "0"), 2, "from 1 to 256");
    assert_exit(HIPJIT("serve", "--timeout", "soon"), 2, "whole number");
    assert_exit(HIPJIT("serve", "--group", "no such group"), 2, "no group");
    assert_exit(HIPJIT("serve", "--executor"), 2, "own use");
    assert_exit(HIPJIT("status", "--json", "--prometheus"), 2, "not both");
    assert_exit(HIPJIT("stop"), 1, "no daemon listens");

    const char *file = sandbox_write("socket", slice_of("precious"));
    assert_exit(HIPJIT("serve"), 1, "not a socket");
    cr_assert_str_eq(read_whole(file).data, "precious");
    setenv("HIPJIT_SOCKET", sandbox_path("missing/socket"), 1);
    assert_exit(HIPJIT("serve"), 1, "folder does not exist");
    setenv("HIPJIT_SOCKET", sandbox_path(formatted("%0108d", 0)), 1);
    assert_exit(HIPJIT("serve"), 1, "too long");
    assert_exit(HIPJIT("status"), 1, "too long");
    cr_assert(adds_rightly(NULL, 1), "%s", jit_last_error());
}

Test(lifecycle, the_default_socket_is_private) {
    unsetenv("HIPJIT_SOCKET");
    setenv("XDG_RUNTIME_DIR", sandbox_path("run"), 1);
    umask(0);
    process daemon = SERVE(NULL);
    cr_assert_eq(mode_of(sandbox_path("run/hipjit")), 0700);
    cr_assert_eq(mode_of(sandbox_path("run/hipjit/socket")), 0600);
    cr_assert(chmod(sandbox_path("run/hipjit"), 0777) == 0);
    assert_exit(HIPJIT("status"), 1, "other users can write");
    daemon_stop(daemon);
    assert_exit(HIPJIT("serve"), 1, "other users can write");
    assert_exit(HIPJIT("serve", "--group", "0"), 2, "private");
}

// Returns the daemon once its socket has gone, with a compile held at the gate.
static process begin_drain(process *rank, process *stopper) {
    process daemon = SERVE(NULL);
    int idle = raw_connect();
    gate_close();
    *rank = adder_start(1);
    compiling_worker();
    if (stopper)
        *stopper = process_start((const char *const[]){build_path("hipjit"), "stop", NULL});
    else
        kill(daemon.pid, SIGTERM);
    assert_hung_up(idle);
    cr_assert(access(sandbox_path("socket"), F_OK) != 0);
    cr_assert(process_is_alive(daemon.pid));
    return daemon;
}

Test(lifecycle, sigterm_drains_and_frees_the_path_for_a_successor) {
    process rank, daemon = begin_drain(&rank, NULL), successor = SERVE(NULL);
    gate_open();
    adder_finish(rank, 1);
    cr_assert(access(sandbox_path("cache/kernels.db"), F_OK) != 0, "the client compiled");
    daemon_finish(daemon);
    cr_assert_eq(metric("pid"), successor.pid);
    daemon_stop(successor);
}

Test(lifecycle, stop_returns_when_the_daemon_has_drained) {
    process rank, stopper, daemon = begin_drain(&rank, &stopper);
    pid_t worker = compiling_worker();
    cr_assert(process_is_alive(stopper.pid));
    gate_open();
    cr_assert_eq(process_finish(stopper).status, 0);
    cr_assert(!process_is_alive(worker));
    adder_finish(rank, 1);
    cr_assert(access(sandbox_path("cache/kernels.db"), F_OK) != 0, "the client compiled");
    daemon_finish(daemon);
}

Test(lifecycle, a_second_signal_ends_it_at_once) {
    process rank, daemon = begin_drain(&rank, NULL);
    pid_t worker = compiling_worker();
    kill(daemon.pid, SIGINT);
    cr_assert_eq(process_finish(daemon).status, 128 + SIGINT);
    adder_finish(rank, 1);
    wait_until(!process_is_alive(worker));
}

Test(lifecycle, status_and_doctor_describe_it) {
    assert_contains(HIPJIT("doctor").out, "start one with `hipjit serve`");
    process daemon = SERVE("--workers", "3");
    cr_assert(adds_rightly(NULL, 1));
    assert_contains(HIPJIT("status").out, "compiles                  1");
    assert_contains(HIPJIT("status", "--json").out, "\n  \"compiles\": 1,");
    const char *scraped = HIPJIT("status", "--prometheus").out;
    assert_contains(scraped, "# TYPE hipjit_compiles_total counter\nhipjit_compiles_total 1\n");
    assert_contains(scraped, "\nhipjit_workers 3\n");
    assert_contains(scraped, "_bucket{served=\"compile\",le=\"1e-06\"} 0\n");
    assert_contains(scraped, "_bucket{served=\"compile\",le=\"+Inf\"} 1\n");
    const char *report = HIPJIT("doctor").out;
    assert_contains(report, formatted("process %d, with 3 workers", daemon.pid));
    assert_contains(report, formatted("looked at %s", sandbox_path("socket")));
    daemon_stop(daemon);
}

Test(lifecycle, the_pool_follows_the_cpus_that_it_may_use) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    cr_assert(sched_setaffinity(0, sizeof one, &one) == 0);
    process daemon = SERVE(NULL);
    cr_assert_eq(metric("workers"), 1);
    daemon_stop(daemon);
}

// libuv aborts if it is refused a thread, which must not happen once clients depend on it.
Test(lifecycle, it_has_all_its_threads_before_it_serves) {
    process daemon = SERVE("--workers", "3");
    size_t threads = entries_in_proc(daemon, "task");
    cr_assert(adds_rightly(NULL, 1));
    cr_assert_eq(entries_in_proc(daemon, "task"), threads);
    daemon_stop(daemon);
}

enum { STRANGER = 54321, TEAM = 54322 };

// With the socket's own mode opened up, the daemon's check is all that stands in the way.
static process serve_to_all(process daemon) {
    cr_assert(chmod(sandbox_path(""), 0711) == 0 && chmod(sandbox_path("socket"), 0666) == 0);
    return daemon;
}

static void require_root(void) {
    if (geteuid() == 0)
        return;
    sandbox_leave();
    cr_skip_test("skipped: only root can act as another user");
}

static wire_reply ask_as(gid_t group, gid_t extra, wire_request request) {
    cr_assert(setgroups(1, &extra) == 0 && setegid(group) == 0 && seteuid(STRANGER) == 0);
    wire_reply reply = raw_ask(&request);
    cr_assert(seteuid(0) == 0 && setegid(0) == 0);
    return reply;
}

Test(lifecycle, another_user_is_refused) {
    require_root();
    process daemon = serve_to_all(SERVE(NULL));
    assert_contains(ask_as(0, 0, fetch_request("x")).payload.data, "does not serve the user");
    daemon_stop(daemon);
}

Test(lifecycle, a_group_may_fetch_but_not_stop_it_or_send_source) {
    require_root();
    process daemon = SERVE("--group", formatted("%d", TEAM));
    struct stat about;
    cr_assert(stat(sandbox_path("socket"), &about) == 0 && about.st_gid == TEAM);
    cr_assert_eq(mode_of(sandbox_path("socket")), 0660);
    serve_to_all(daemon);
    wire_request request = fetch_request("x");
    cr_assert_eq(ask_as(TEAM, STRANGER, request).verdict, WIRE_DONE);
    cr_assert_eq(ask_as(STRANGER, TEAM, request).verdict, WIRE_DONE);
    assert_contains(ask_as(STRANGER, STRANGER, request).payload.data, "does not serve the user");
    request.fetch.is_source = true;
    assert_contains(ask_as(TEAM, TEAM, request).payload.data, "only for its own user");
    assert_contains(ask_as(TEAM, TEAM, (wire_request){WIRE_STOP}).payload.data, "may stop it");
    daemon_stop(daemon);
}

Test(lifecycle, a_client_trusts_another_user_only_on_that_users_named_socket) {
    require_root();
    const char *path = sandbox_path("run/hipjit/socket");
    assert_ok(folder_create(sandbox_path("run/hipjit")));
    int listening = mock_listen(path), socket = -1;
    // A socket's peer is whoever last called listen().
    cr_assert(seteuid(STRANGER) == 0 && listen(listening, 16) == 0 && seteuid(0) == 0);
    client named = {.path = path}, usual = {path, sandbox_path("run/hipjit")};
    cr_assert_eq(client_connect(&named, &socket), CLIENT_UNUSABLE);
    cr_assert(chown(path, STRANGER, 0) == 0);
    cr_assert_eq(client_connect(&named, &socket), CLIENT_DONE);
    cr_assert_eq(client_connect(&usual, &socket), CLIENT_UNUSABLE);
    assert_contains(jit_last_error(), "another user (uid 54321)");
}
