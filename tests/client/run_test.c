// The device "daemon".
#include "server/harness.h"

#include "base/clock.h"
#include "base/wait.h"
#include "client/region.h"
#include "support/kernels.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(run, .init = sandbox_enter_cpu, .fini = sandbox_leave);

enum { COUNT = 1000 };

static jit_context *remote;

static void open_remote(void) {
    remote = jit_context_create(&(jit_options){.device = "daemon"});
    assert_made(remote);
}

static process serve_remote(void) {
    open_remote();
    return SERVE(NULL);
}

static int32_t *shared_sequence(void) {
    int32_t *data = jit_alloc_in(remote, COUNT * sizeof *data);
    assert_made(data);
    for (int i = 0; i < COUNT; i++)
        data[i] = i;
    return data;
}

static void assert_sequence(const int32_t *data, int first) {
    int i = 0;
    while (i < COUNT && data[i] == first + i)
        i++;
    cr_assert_eq(i, COUNT, "element %d is %d, not %d", i, data[i % COUNT], first + i);
}

static void *add_one_in_place(void *data) {
    assert_ok(jit_apply(jit_unary_in(remote, adder(1), I32), data, data, COUNT, NULL));
    return NULL;
}

static void assert_all_ran_there(process daemon, int64_t runs) {
    cr_assert_eq(metric("runs"), runs);
    cr_assert_eq(jit_count(remote, JIT_DAEMON_HITS) + jit_count(remote, JIT_COMPILES), 0);
    jit_context_destroy(remote);
    daemon_stop(daemon);
}

Test(run, shared_memory_host_memory_and_in_place) {
    process daemon = serve_remote();
    cr_assert_str_eq(jit_target(remote), jit_target(NULL));
    int32_t *in = shared_sequence(), *out = shared_sequence(), host[COUNT];
    jit_kernel *k = jit_unary_in(remote, adder(1), I32);
    assert_ok(jit_apply(k, out, in, COUNT, NULL));
    assert_ok(jit_sync_in(remote, NULL));
    assert_sequence(out, 1);
    add_one_in_place(out);
    assert_ok(jit_copy_in(remote, host, out, sizeof host));
    add_one_in_place(host);
    assert_ok(jit_apply(k, in, host, COUNT, NULL));
    assert_sequence(in, 4);

    assert_fails(jit_apply(k, out + 1, in, COUNT, NULL), JIT_ERROR_ARGUMENT, "outside its alloc");
    assert_fails(jit_free_in(remote, in + 1), JIT_ERROR_ARGUMENT, "not from this context");
    assert_ok(jit_free_in(remote, in));
    assert_all_ran_there(daemon, 4);
}

// A transposed input, a reversed and broadcast one, and two outputs that interleave.
static void check_strided(int32_t *a, int32_t *b, int32_t *out) {
    jit_kernel *k =
        jit_define_in(remote, "f(a: i32, b: i32; s: i32) -> (i32, i32) { (a * s + b, a - b) }");
    assert_made(k);
    const int64_t shape[] = {5, 7}, apart[] = {30, 3};
    jit_tensor tensors[] = {{a, I32, 2, shape, (int64_t[]){1, 5}},
                            {b + 6, I32, 1, shape + 1, (int64_t[]){-1}},
                            {out, I32, 2, shape, apart},
                            {out + 1, I32, 2, shape, apart}};
    jit_scalar scale = jit_signed(-3);
    assert_ok(jit_launch(k, &(jit_call){0, tensors, 2, tensors + 2, 2, &scale, 1}));
    for (int i = 0; i < COUNT; i++) {
        int row = i / 30, column = i % 30 / 3, x = row + 5 * column, y = 6 - column;
        bool written = row < 5 && column < 7 && i % 3 < 2;
        cr_assert_eq(out[i], !written ? i : i % 3 ? x - y : x * -3 + y, "element %d", i);
    }
}

Test(run, strides_broadcasting_and_scalars) {
    process daemon = serve_remote();
    int32_t *source = shared_sequence(), host[3][COUNT];
    for (int i = 0; i < 3; i++)
        memcpy(host[i], source, sizeof host[i]);
    check_strided(source, source, shared_sequence());
    check_strided(host[0], host[1], host[2]);
    assert_all_ran_there(daemon, 2);
}

Test(run, prepare_compiles_there_and_gradients_run_there) {
    process daemon = serve_remote();
    jit_kernel *k = jit_backward(jit_unary_in(remote, "x * x", F32));
    assert_ok(jit_prepare(k));
    cr_assert_eq(metric("compiles"), 4);
    float dx[2];
    run_dense(remote, k, (const void *[]){(float[]){1, 10}, (float[]){3, -4}}, (void *[]){dx}, 2,
              NULL);
    cr_assert(dx[0] == 6 && dx[1] == -80);
    assert_all_ran_there(daemon, 1);
}

Test(run, from_the_command_line_and_the_environment) {
    outcome o = HIPJIT("run", "x * alpha", "--set", "alpha=3", "--values", "1,2", "--daemon");
    cr_assert_eq(o.status, 1);
    assert_contains(o.err, "no daemon listens");
    setenv("HIPJIT_DEVICE", "daemon", 1);
    cr_assert_null(jit_unary("x", F32));
    assert_contains(jit_last_error(), "no daemon listens");
    setenv("HIPJIT_DEVICE", "cpu", 1);
    process daemon = SERVE(NULL);
    o = HIPJIT("run", "x * alpha", "--set", "alpha=3", "--values", "1,2", "--daemon");
    cr_assert_str_eq(o.out, "3\n6\n", "%s", o.err);
    cr_assert(adds_rightly(NULL, 1));
    cr_assert_eq(metric("runs"), 2);
    daemon_stop(daemon);
}

Test(run, a_device_that_the_daemon_cannot_use_is_an_error) {
    setenv("HIPJIT_DEVICE", "hip:999", 1);
    process daemon = serve_remote();
    for (int i = 0; i < 2; i++) {
        cr_assert_null(jit_unary_in(remote, "x", F32));
        cr_assert_eq(jit_last_status(), JIT_ERROR_DEVICE, "%s", jit_last_error());
    }
    cr_assert_eq(metric("executor_losses"), 0);
    assert_all_ran_there(daemon, 0);
}

// Leaves a second run on `data` held inside the executor.
static pid_t hold_run(process daemon, int32_t *data, pthread_t *caller) {
    add_one_in_place(data);
    pid_t executor = executor_of(daemon);
    kill(executor, SIGSTOP);
    cr_assert(pthread_create(caller, NULL, add_one_in_place, data) == 0);
    wait_until(metric("run_queue") == 1);
    return executor;
}

Test(run, an_executor_that_dies_in_a_run_or_between_runs_is_replaced) {
    process daemon = serve_remote();
    int32_t *data = shared_sequence();
    pthread_t caller;
    pid_t executor = hold_run(daemon, data, &caller);
    usleep(50000); // or the request might not have been passed on, and would go to the next one
    kill(executor, SIGKILL);
    pthread_join(caller, NULL);
    assert_sequence(data, 2);

    int64_t runs = metric("runs");
    add_one_in_place(data);
    executor = executor_of(daemon);
    kill(executor, SIGKILL);
    // Its socket stays open until its last thread has gone.
    wait_until(!process_is_alive(executor) && entries_in_proc((process){executor}, "task") == 1);
    add_one_in_place(data);
    assert_sequence(data, 4);
    cr_assert_eq(metric("runs"), runs + 2);
    daemon_stop(daemon);
}

Test(run, an_executor_that_hangs_is_ended) {
    open_remote();
    process daemon = SERVE("--timeout", "2");
    int32_t *data = shared_sequence();
    pthread_t caller;
    pid_t executor = hold_run(daemon, data, &caller);
    pthread_join(caller, NULL);
    assert_sequence(data, 2);
    cr_assert(!process_is_alive(executor));
    cr_assert_eq(metric("executor_losses"), 1);
    daemon_stop(daemon);
}

Test(run, a_daemon_that_is_killed_in_a_run_costs_no_answer_and_its_successor_is_used) {
    process daemon = serve_remote();
    int32_t *data = shared_sequence();
    pthread_t caller;
    pid_t executor = hold_run(daemon, data, &caller);
    daemon_kill(daemon);
    pthread_join(caller, NULL);
    add_one_in_place(data);
    wait_until(!process_is_alive(executor));
    daemon = SERVE(NULL);
    add_one_in_place(data);
    assert_sequence(data, 4);
    cr_assert_eq(metric("runs"), 1);
    daemon_stop(daemon);
}

Test(run, a_client_that_is_killed_in_a_run_harms_no_other) {
    process daemon = serve_remote();
    cr_assert(adds_rightly(remote, 1));
    pid_t executor = executor_of(daemon);
    kill(executor, SIGSTOP);
    setenv("HIPJIT_DEVICE", "daemon", 1);
    process ranks[3];
    for (int i = 0; i < 3; i++) {
        ranks[i] = adder_start(1);
        wait_until(metric("run_queue") == i + 1);
    }
    daemon_kill(ranks[0]);
    daemon_kill(ranks[1]);
    wait_until(metric("connections") == 2);
    kill(executor, SIGCONT);
    adder_finish(ranks[2], 1);
    assert_all_ran_there(daemon, 2);
}

Test(run, a_stopped_daemon_that_wakes_cannot_overwrite_newer_data) {
    process daemon = serve_remote();
    int32_t *in = shared_sequence(), *out = shared_sequence();
    jit_kernel *k = jit_unary_in(remote, adder(1), I32);
    kill(daemon.pid, SIGSTOP);
    assert_ok(jit_apply(k, out, in, COUNT, NULL));
    assert_sequence(out, 1);
    add_one_in_place(out);
    kill(daemon.pid, SIGCONT);
    wait_until(metric("requests") > 2 && metric("run_queue") == 0);
    assert_sequence(out, 2);
    cr_assert_eq(metric("runs"), 0);
    daemon_stop(daemon);
}

static int frozen_file = -1;
static bool leaves_frozen_executor;

// Names a target, then writes half of a run's output and dies.
static void *play_dying_daemon(void *listening) {
    text message = {0};
    wire_request request = {0};
    while (request.kind != WIRE_RUN) {
        int socket = accept(*(int *)listening, NULL, NULL);
        message_files files = {0};
        cr_assert(message_receive_with(socket, &message, &files, 1 << 20, clock_now() + 60));
        assert_ok(wire_read_request(text_slice(&message), &request));
        if (request.kind == WIRE_RUN) {
            const wire_tensor *out = &request.run.tensors[1];
            static const int32_t zeros[COUNT / 2];
            cr_assert(pwrite(files.files[out->memory], zeros, sizeof zeros, (off_t)out->offset) >
                      0);
            frozen_file = files.files[out->memory];
            // This kind of lock shows even to the process that holds it.
            if (leaves_frozen_executor)
                cr_assert(fcntl(frozen_file, F_OFD_SETLK, &(struct flock){F_RDLCK}) == 0);
            close(*(int *)listening);
        } else {
            assert_ok(wire_write_reply(&(wire_reply){.payload = slice_of("cpu")}, &message));
            cr_assert(message_send(socket, &message, clock_now() + 60));
        }
        close(socket);
    }
    text_free(&message);
    return NULL;
}

Test(run, a_run_in_place_that_is_cut_short_still_gives_the_right_result) {
    int listening = mock_listen(sandbox_path("socket"));
    pthread_t mock;
    cr_assert(pthread_create(&mock, NULL, play_dying_daemon, &listening) == 0);
    open_remote();
    int32_t *data = shared_sequence();
    add_one_in_place(data);
    pthread_join(mock, NULL);
    assert_sequence(data, 1);
}

static void *add_slowly(void *addend) {
    return adds_rightly(remote, *(int *)addend) ? addend : NULL;
}

static bool always(void) {
    return true;
}

Test(run, one_that_waits_for_a_compile_holds_up_no_other_run_or_fork_and_can_be_interrupted) {
    process daemon = serve_remote();
    cr_assert(adds_rightly(remote, 1));
    gate_close();
    pthread_t slow;
    int addend = 2;
    cr_assert(pthread_create(&slow, NULL, add_slowly, &addend) == 0);
    compiling_worker();
    int32_t *data = shared_sequence();
    add_one_in_place(data);
    assert_sequence(data, 1);
    int status = -1;
    pid_t child = fork();
    if (child == 0)
        _exit(!adds_rightly(remote, 1));
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    gate_open();
    void *right = NULL;
    pthread_join(slow, &right);
    cr_assert(right);

    int32_t *out = shared_sequence();
    jit_kernel *k = jit_unary_in(remote, adder(3), I32);
    gate_close();
    wait_set_interrupt_check(always);
    assert_fails(jit_apply(k, out, data, COUNT, NULL), JIT_ERROR_SYSTEM, "interrupted");
    wait_set_interrupt_check(NULL);
    gate_open();
    cr_assert(adds_rightly(remote, 3));
    wait_until(metric("run_queue") == 0);
    assert_sequence(out, 0);
    assert_all_ran_there(daemon, 5);
}

typedef struct {
    volatile int32_t *slots;
    atomic_bool stop;
    int32_t rounds;
} counting;

// ThreadSanitizer takes a new mapping of the same memory for a write to it.
__attribute__((no_sanitize("thread"))) static void *keep_counting(void *state) {
    counting *c = state;
    for (; !c->stop; c->rounds++)
        for (int i = 0; i < COUNT; i++)
            c->slots[i * 1024]++;
    return NULL;
}

static void assert_counted(counting *c, pthread_t counter) {
    c->stop = true;
    pthread_join(counter, NULL);
    int lost = 0;
    for (int i = 0; i < COUNT; i++)
        lost += c->slots[i * 1024] != c->rounds;
    cr_assert_eq(lost, 0);
}

static void *add_one_beside(void *data) {
    int32_t *in = shared_sequence();
    assert_ok(jit_apply(jit_unary_in(remote, adder(1), I32), data, in, COUNT, NULL));
    return NULL;
}

Test(run, a_daemon_that_dies_loses_no_store_and_leaves_the_memory_shared_with_a_child) {
    process daemon = serve_remote();
    int32_t *data = jit_alloc_in(remote, (COUNT + 1) * 4096);
    counting c = {data + 1024};
    pthread_t counter, caller;
    add_one_beside(data);
    kill(executor_of(daemon), SIGSTOP);
    cr_assert(pthread_create(&counter, NULL, keep_counting, &c) == 0);
    cr_assert(pthread_create(&caller, NULL, add_one_beside, data) == 0);
    wait_until(metric("run_queue") == 1);
    daemon_kill(daemon);
    pthread_join(caller, NULL);
    assert_counted(&c, counter);
    assert_sequence(data, 1);
    pid_t child = fork();
    if (child == 0)
        _exit(data[7] = 0);
    cr_assert(waitpid(child, NULL, 0) == child && data[7] == 0);
}

Test(run, an_executor_that_is_frozen_in_a_run_cannot_overwrite_newer_data) {
    int listening = mock_listen(sandbox_path("socket"));
    pthread_t mock;
    leaves_frozen_executor = true;
    cr_assert(pthread_create(&mock, NULL, play_dying_daemon, &listening) == 0);
    open_remote();
    int32_t *data = shared_sequence();
    add_one_beside(data);
    pthread_join(mock, NULL);
    cr_assert(pwrite(frozen_file, "late", 4, 0) == 4);
    assert_sequence(data, 1);
}

Test(run, memory_that_is_withdrawn_loses_no_store_and_takes_none_from_outside) {
    region r;
    assert_ok(region_create(&r, COUNT * 4096));
    counting c = {(int32_t *)r.data};
    pthread_t counter;
    cr_assert(pthread_create(&counter, NULL, keep_counting, &c) == 0);
    usleep(20000);
    assert_ok(region_withdraw(&r, 100, r.size - 100));
    assert_counted(&c, counter);
    cr_assert(pwrite(r.file, "x", 1, 100) == 1 && pwrite(r.file, "x", 1, r.size - 101) == 1);
    cr_assert(!r.data[100] && !r.data[r.size - 101]);
    region_free(&r);
}

Test(run, a_daemon_of_another_build_declines) {
    process daemon = SERVE(NULL);
    wire_request request = {WIRE_PREPARE, "f32", slice_of("x"), .build = "0.0.0"};
    cr_assert_eq(raw_ask(&request).verdict, WIRE_DECLINED);
    daemon_stop(daemon);
}

static bool adds_many_times(jit_context *context, int addend) {
    bool right = true;
    for (int i = 0; i < 50; i++)
        right &= adds_rightly(context, addend);
    return right;
}

static void *work_in_both_ways(void *addend) {
    int own = *(int *)addend;
    cr_assert(adds_many_times(NULL, own) && adds_many_times(remote, own), "%s", jit_last_error());
    assert_ok(jit_free_in(remote, shared_sequence()));
    return NULL;
}

Test(run, threads_share_a_context) {
    process daemon = serve_remote();
    pthread_t threads[4];
    int addends[] = {1, 2, 1, 2};
    for (int i = 0; i < 4; i++)
        cr_assert(pthread_create(&threads[i], NULL, work_in_both_ways, &addends[i]) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    cr_assert_eq(jit_count(NULL, JIT_DAEMON_HITS), 2);
    cr_assert_eq(metric("compiles"), 2);
    assert_all_ran_there(daemon, 200);
}

static void assert_succeed(const pid_t *children, int count) {
    for (int i = 0; i < count; i++) {
        int status = -1;
        cr_assert(waitpid(children[i], &status, 0) == children[i] && status == 0);
    }
}

Test(run, parent_and_children_go_on_side_by_side_after_a_fork) {
    process daemon = serve_remote();
    cr_assert(adds_rightly(NULL, 1) && adds_rightly(remote, 1));
    pid_t children[2];
    for (int i = 0; i < 2; i++)
        if ((children[i] = fork()) == 0)
            _exit(!(adds_rightly(NULL, 2 + i) && jit_count(NULL, JIT_DAEMON_HITS) == 2 &&
                    adds_many_times(remote, 2 + i)));
    cr_assert(adds_many_times(remote, 1));
    assert_succeed(children, 2);
    assert_all_ran_there(daemon, 151);
}

Test(run, forked_children_stage_their_operands_apart) {
    process daemon = serve_remote();
    cr_assert(adds_rightly(remote, 1));
    jit_kernel *k = jit_unary_in(remote, adder(1), I32);
    pid_t executor = executor_of(daemon), children[2];
    kill(executor, SIGSTOP);
    for (int32_t x = 0, y = 0; x < 2; x++)
        if ((children[x] = fork()) == 0)
            _exit(jit_apply(k, &y, &x, 1, NULL) != JIT_OK || y != x + 1);
    wait_until(metric("run_queue") == 2);
    kill(executor, SIGCONT);
    assert_succeed(children, 2);
    assert_all_ran_there(daemon, 3);
}

Test(run, what_a_host_prints_to_a_closed_descriptor_does_not_reach_its_memory) {
    process daemon = serve_remote();
    int saved = dup(STDOUT_FILENO);
    close(STDOUT_FILENO);
    int32_t *data = shared_sequence();
    add_one_in_place(data);
    ssize_t printed = write(STDOUT_FILENO, "noise", 5);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    cr_assert(printed < 0);
    assert_sequence(data, 1);
    jit_context_destroy(remote);
    daemon_stop(daemon);
}
