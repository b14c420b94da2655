#include "server/server.h"

#include "base/clock.h"
#include "jit/context.h"
#include "server/fetcher.h"
#include "server/listener.h"
#include "server/prewarm.h"
#include "server/runner.h"
#include "supply/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_TURN = 16,
    OTHER_THREADS = 2, // for storage and for the executor
};

typedef struct {
    jit_context *context; // for its settings and supply: the daemon opens no device
    build_name build;
    metrics metrics;
    double started;
    size_t max_connections;
    bool awaits_room;

    uv_loop_t loop;
    uv_poll_t accepting;
    uv_timer_t tick;
    uv_check_t turn_end;
    uv_signal_t signals[2];
    uv_work_t first_work;

    listener listener;
    connection_set connections;
    fetcher *fetcher;
    runner *runner;
    waiter_list stoppers;
} server;

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void drain(server *s) {
    if (s->connections.is_draining)
        return;
    close_handle((uv_handle_t *)&s->accepting, NULL);
    listener_close(&s->listener);
    fetcher_cancel_prewarm(s->fetcher);
    connections_drain(&s->connections);
}

// Clients carry on by themselves, and the children notice and leave.
static void on_signal(uv_signal_t *handle, int number) {
    server *s = handle->loop->data;
    if (s->connections.is_draining)
        _exit(128 + number);
    drain(s);
}

static void serve_stop(server *s, connection *c) {
    if (c->user != geteuid() && c->user != 0) {
        error_set(JIT_ERROR_SYSTEM, "only the daemon's own user or root may stop it");
        connection_answer(c, reply_failure(), NULL);
        return;
    }
    // This copy is left for the exit to close, which tells the client that the process has gone.
    fcntl(c->socket, F_DUPFD_CLOEXEC, 0);
    connection_wait(c, &s->stoppers);
    drain(s);
}

static void serve_status(server *s, connection *c, const char *format) {
    text report = {0};
    s->metrics.uptime_seconds = (uint64_t)(clock_now() - s->started);
    jit_status status = metrics_render(&s->metrics, format, &report);
    connection_answer(c, reply_encode(wire_reply_of(status, text_slice(&report))), NULL);
    text_free(&report);
}

static void on_request(connection *c, slice message) {
    server *s = c->set->loop->data;
    wire_request request;
    if (wire_read_request(wire_body(message), &request) != JIT_OK)
        connection_refuse(c, reply_failure());
    else if (request.kind == WIRE_FETCH)
        fetcher_serve(s->fetcher, c, &request.fetch, message);
    else if (request.kind == WIRE_STATUS)
        serve_status(s, c, request.format);
    else if (request.kind == WIRE_STOP)
        serve_stop(s, c);
    else if (request.build && strcmp(request.build, s->build.text) != 0)
        connection_answer(c, reply_decline(ANOTHER_BUILD), NULL);
    else
        runner_serve(s->runner, c, request.kind, message);
}

static void welcome(server *s, int socket) {
    uid_t user = (uid_t)-1;
    bool admitted = listener_admits(&s->listener, socket, &user);
    connection *c = connection_open(&s->connections, socket, user);
    if (c && !admitted) {
        error_set(JIT_ERROR_SYSTEM, "the daemon does not serve the user %u", user);
        connection_refuse(c, reply_failure());
    }
}

// With no room, clients wait in the socket's backlog until a connection closes or the next tick.
static void on_acceptable(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    server *s = poll->loop->data;
    if (s->metrics.connections >= s->max_connections &&
        !connections_close_idlest(&s->connections)) {
        s->awaits_room = true;
        uv_poll_stop(poll);
        return;
    }
    for (int i = 0; i < ACCEPTS_PER_TURN && s->metrics.connections < s->max_connections; i++) {
        int socket = accept4(s->listener.socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            if (errno != EAGAIN)
                uv_poll_stop(poll);
            return;
        }
        welcome(s, socket);
    }
}

static void resume_accepting(server *s) {
    s->awaits_room = false;
    if (!s->connections.is_draining && !uv_is_active((uv_handle_t *)&s->accepting))
        uv_poll_start(&s->accepting, UV_READABLE, on_acceptable);
}

static void on_tick(uv_timer_t *timer) {
    server *s = timer->loop->data;
    connections_tick(&s->connections);
    fetcher_tick(s->fetcher);
    resume_accepting(s);
}

static void on_turn_end(uv_check_t *check) {
    server *s = check->loop->data;
    if (s->awaits_room && s->metrics.connections < s->max_connections)
        resume_accepting(s);
    if (!s->connections.is_draining || !fetcher_is_idle(s->fetcher) || s->metrics.run_queue)
        return;
    reply *done = reply_encode((wire_reply){WIRE_DONE});
    waiters_answer(&s->stoppers, done, NULL);
    reply_drop(done);
    if (s->metrics.connections == 0)
        uv_stop(&s->loop);
}

// Of the files that the process may open, connections get half, and the memory that comes with
// requests a quarter while they arrive and a quarter while they queue.
static jit_status share_out_files(const server_options *o, size_t *connections, size_t *memory) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    size_t reserved = 64 + 4 * (size_t)o->workers, least = reserved + 4 * JIT_MAX_TENSORS;
    if (setrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur < least)
        return fail(JIT_ERROR_SYSTEM, "the daemon must be allowed %zu open files", least);
    *connections = MIN(o->connections, (files.rlim_cur - reserved) / 2);
    *memory = (files.rlim_cur - reserved) / 4;
    return JIT_OK;
}

static jit_status start_parts(server *s, const server_options *o) {
    size_t max_files = 0;
    TRY(share_out_files(o, &s->max_connections, &max_files));
    s->connections = (connection_set){&s->loop, &s->metrics, on_request, max_files};
    connections_init(&s->connections);
    s->fetcher = fetcher_create(&(fetcher_options){&s->loop, &s->metrics, &s->context->supply,
                                                   o->workers, o->time_limit, o->memory_limit});
    s->runner = runner_create(&(runner_options){&s->loop, &s->metrics, o->time_limit, max_files});
    return s->fetcher && s->runner ? JIT_OK : fail_memory();
}

static jit_status check_uv(int error) {
    return error ? fail(JIT_ERROR_SYSTEM, "cannot start the loop: %s", uv_strerror(error)) : JIT_OK;
}

static void do_nothing(uv_work_t *work) {
    (void)work;
}

static jit_status start_loop(server *s, const server_options *o) {
    static const int ending[COUNT_OF(s->signals)] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        TRY(check_uv(uv_signal_init(&s->loop, &s->signals[i])));
        TRY(check_uv(uv_signal_start(&s->signals[i], on_signal, ending[i])));
    }
    TRY(listener_open(&s->listener, &s->context->supply.daemon, o->group));
    TRY(check_uv(uv_poll_init(&s->loop, &s->accepting, s->listener.socket)));
    TRY(check_uv(uv_poll_start(&s->accepting, UV_READABLE, on_acceptable)));
    uv_check_init(&s->loop, &s->turn_end);
    uv_check_start(&s->turn_end, on_turn_end);
    uv_timer_init(&s->loop, &s->tick);
    uv_timer_start(&s->tick, on_tick, 0, WIRE_BEAT_MILLISECONDS);
    // libuv starts all its threads at the first work and aborts if one is refused: better now than
    // in service.
    uv_queue_work(&s->loop, &s->first_work, do_nothing, NULL);
    return JIT_OK;
}

static void prepare_process(const server_options *o) {
    // libuv aborts on closing one of these numbers, and a message would go to whatever had it.
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        if (fcntl(standard, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    signal(SIGCHLD, SIG_DFL); // if it were ignored, a dead child's number could be reused unnoticed
    signal(SIGPIPE, SIG_IGN); // whoever reads the messages may go away
    // Left alone, glibc raises this after one large buffer, and then keeps such buffers for good.
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
    // With a thread for everything that can be in progress, no work waits inside libuv.
    char threads[16];
    snprintf(threads, sizeof threads, "%u", o->workers + OTHER_THREADS);
    setenv("UV_THREADPOOL_SIZE", threads, 1);
}

static jit_status serve(server *s, const server_options *o) {
    s->context = jit_context_create(NULL);
    if (!s->context)
        return jit_last_status();
    s->context->supply.is_daemons_own = true;
    TRY(start_parts(s, o));
    if (o->manifest)
        TRY(prewarm_queue(s->fetcher, s->runner, o->manifest, o->targets));
    TRY(start_loop(s, o));
    fprintf(stderr, "hipjit: serving on %s with %u worker%s\n", s->listener.path, o->workers,
            o->workers == 1 ? "" : "s");
    uv_run(&s->loop, UV_RUN_DEFAULT);
    return JIT_OK;
}

jit_status server_run(const server_options *options) {
    prepare_process(options);
    server s = {
        .build = fetch_build(), .started = clock_now(), .listener = {.socket = -1, .lock = -1}};
    TRY(check_uv(uv_loop_init(&s.loop)));
    s.loop.data = &s;
    jit_status status = serve(&s, options);
    uv_walk(&s.loop, close_handle, NULL);
    uv_run(&s.loop, UV_RUN_DEFAULT);
    uv_loop_close(&s.loop);
    listener_close(&s.listener);
    fetcher_free(s.fetcher);
    runner_free(s.runner);
    jit_context_destroy(s.context);
    return status;
}
