#include "server/runner.h"

#include "base/child.h"
#include "base/clock.h"
#include "server/executor.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_QUEUED_BYTES = 4 << 20 };

// A run whose code is not ready is tried again after this share of the time that it has waited.
static const double retry_share = 0.05;

typedef struct run {
    TAILQ_ENTRY(run) in_queue;
    waiter_list waiter;
    wire_kind kind;
    message_files files;
    double first_tried, due; // zero until it has been put off
    size_t size;
    char message[];
} run;

struct runner {
    runner_options o;
    TAILQ_HEAD(, run) queue;
    size_t bytes, files;
    uv_work_t work;
    uv_timer_t retry;

    // The thread's, while there is a current run
    run *current;
    int connection; // a copy of its client's, or -1
    double started;
    reply *result;
    child executor;
};

// An executor that has died or retired since its last request cannot be sent to, and is replaced.
static bool deliver(runner *r, slice message, const message_files *files, double deadline) {
    if (r->executor.pid && message_send_with(r->executor.socket, message, files, deadline))
        return true;
    child_stop(&r->executor);
    // This is the daemon's own program, even after an upgrade has replaced its file.
    char *arguments[] = {"hipjit", "serve", EXECUTOR_OPTION, NULL};
    return child_start(&r->executor, "/proc/self/exe", arguments, environ, -1) &&
           message_send_with(r->executor.socket, message, files, deadline);
}

// Once it returns, nothing more is written to any client's memory.
static reply *explain_loss(runner *r) {
    int cause = errno, status = child_stop(&r->executor);
    if (cause == ETIMEDOUT)
        return reply_decline("the executor was stopped after %g seconds", r->o.time_limit);
    if (cause != EPIPE)
        return reply_decline("the executor cannot be used: %s", strerror(cause));
    if (WIFSIGNALED(status))
        return reply_decline("the executor was killed by signal %d", WTERMSIG(status));
    return reply_decline("the executor exited with status %d", WEXITSTATUS(status));
}

static reply *ask_executor(runner *r, slice message, const message_files *files) {
    double deadline = clock_now() + r->o.time_limit;
    text body = {0};
    wire_reply contents;
    bool answered = deliver(r, message, files, deadline) &&
                    message_receive(r->executor.socket, &body, WIRE_MAX_REPLY, deadline) &&
                    wire_read_reply(text_slice(&body), &contents) == JIT_OK;
    reply *result = answered ? reply_encode(contents) : explain_loss(r);
    text_free(&body);
    return result;
}

// The executor is ended again, so that a daemon that only compiles holds no GPU memory.
jit_status runner_find_target(runner *r, text *name) {
    text message = {0};
    reply *result = wire_write_request(&(wire_request){.kind = WIRE_DEVICE}, &message)
                        ? NULL
                        : ask_executor(r, text_slice(&message), NULL);
    child_stop(&r->executor);
    text_add(name, reply_text(result));
    bool found = reply_is_done(result);
    reply_drop(result);
    text_free(&message);
    return found ? text_status(name) : fail(JIT_ERROR_DEVICE, "%s", text_string(name));
}

static void execute(uv_work_t *work) {
    runner *r = work->data;
    message_files files = r->current->files;
    if (r->current->kind == WIRE_RUN)
        files.files[files.count++] = r->connection;
    r->result = r->connection < 0
                    ? reply_decline("the daemon has too many open files")
                    : ask_executor(r, (slice){r->current->message, r->current->size}, &files);
    if (r->connection >= 0)
        close(r->connection);
}

static void retire(runner *r, run *done) {
    r->o.metrics->run_queue--;
    r->bytes -= done->size;
    r->files -= done->files.count;
    message_files_close(&done->files);
    free(done);
}

static void dispatch(runner *r);

// Gives whether the current run went back in the queue.
static bool put_off(runner *r) {
    if (!r->result || r->result->verdict != WIRE_WORKING)
        return false;
    run *waiting = r->current;
    waiting->first_tried = waiting->first_tried ?: r->started;
    double now = clock_now(), waited = now - waiting->first_tried;
    if (waited > r->o.time_limit) {
        reply_drop(r->result);
        r->result = reply_decline("the kernel was not compiled in %g seconds", r->o.time_limit);
        return false;
    }
    waiting->due = now + waited * retry_share;
    TAILQ_INSERT_TAIL(&r->queue, waiting, in_queue);
    return true;
}

static void conclude(runner *r) {
    metrics *m = r->o.metrics;
    bool is_run = r->current->kind == WIRE_RUN;
    m->runs += is_run && reply_is_done(r->result);
    if (!r->executor.pid) {
        m->executor_losses++;
        fprintf(stderr, "hipjit: %s\n", reply_text(r->result));
    }
    waiters_answer(&r->current->waiter, r->result, is_run ? &m->latency.run : NULL);
    retire(r, r->current);
}

static void after_execute(uv_work_t *work, int status) {
    (void)status;
    runner *r = work->data;
    if (!put_off(r))
        conclude(r);
    reply_drop(r->result);
    r->current = NULL;
    dispatch(r);
}

static void on_retry(uv_timer_t *timer) {
    dispatch(timer->data);
}

static void dispatch(runner *r) {
    double now = clock_now(), soonest = INFINITY;
    for (run *first = TAILQ_FIRST(&r->queue), *next; first && !r->current; first = next) {
        next = TAILQ_NEXT(first, in_queue);
        if (first->due > now && !LIST_EMPTY(&first->waiter)) {
            soonest = MIN(soonest, first->due);
            continue;
        }
        TAILQ_REMOVE(&r->queue, first, in_queue);
        if (LIST_EMPTY(&first->waiter)) {
            retire(r, first);
            continue;
        }
        r->current = first;
        r->started = now;
        r->connection = fcntl(LIST_FIRST(&first->waiter)->socket, F_DUPFD_CLOEXEC, 0);
        uv_queue_work(r->o.loop, &r->work, execute, after_execute);
    }
    if (!r->current && soonest < INFINITY)
        uv_timer_start(&r->retry, on_retry, (uint64_t)((soonest - now) * 1000) + 1, 0);
}

void runner_serve(runner *r, connection *c, wire_kind kind, slice message) {
    message_files files = connection_take_files(c);
    if (files.count > JIT_MAX_TENSORS)
        close(files.files[--files.count]);
    bool fits =
        r->bytes + message.size <= MAX_QUEUED_BYTES && r->files + files.count <= r->o.max_files;
    run *added = fits ? calloc(1, sizeof *added + message.size) : NULL;
    if (!added) {
        message_files_close(&files);
        connection_answer(c, reply_decline("the executor's queue is full"), NULL);
        return;
    }
    *added = (run){.kind = kind, .files = files, .size = message.size};
    memcpy(added->message, message.data, message.size);
    r->o.metrics->run_queue++;
    r->bytes += message.size;
    r->files += files.count;
    connection_wait(c, &added->waiter);
    TAILQ_INSERT_TAIL(&r->queue, added, in_queue);
    dispatch(r);
}

runner *runner_create(const runner_options *options) {
    runner *r = calloc(1, sizeof *r);
    if (r) {
        r->o = *options;
        r->work.data = r->retry.data = r;
        uv_timer_init(options->loop, &r->retry);
        TAILQ_INIT(&r->queue);
    }
    return r;
}

void runner_free(runner *r) {
    if (r)
        child_stop(&r->executor);
    free(r);
}
