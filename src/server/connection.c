#include "server/connection.h"

#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024,
    MAX_BUFFERED = WIRE_MAX_REQUEST + (4 << 20), // by all connections together
    STALL_SECONDS = 10,                          // to send one request, or to read one reply
    IDLE_SECONDS = 1, // so that a client that has just connected gets to speak
};

void connections_init(connection_set *set) {
    TAILQ_INIT(&set->all);
}

static void stop_waiting(connection *c) {
    if (c->is_waiting)
        LIST_REMOVE(c, in_waiters);
    c->is_waiting = false;
}

static void free_connection(uv_handle_t *handle) {
    connection *c = handle->data;
    text_free(&c->input);
    free(c);
}

message_files connection_take_files(connection *c) {
    message_files files = c->files;
    c->set->files -= files.count;
    c->files.count = 0;
    return files;
}

static void close_files(connection *c) {
    message_files files = connection_take_files(c);
    message_files_close(&files);
}

// The struct and its input last until the loop's next turn, so callers may go on using them.
static void close_connection(connection *c) {
    if (c->is_closed)
        return;
    c->is_closed = true;
    stop_waiting(c);
    TAILQ_REMOVE(&c->set->all, c, in_set);
    c->set->metrics->connections--;
    c->set->buffered -= c->input.size;
    close_files(c);
    reply_drop(c->output);
    c->output = NULL;
    uv_close((uv_handle_t *)&c->poll, free_connection);
    close(c->socket);
}

static void drop(connection *c) {
    c->set->metrics->dropped++;
    close_connection(c);
}

static slice unread(const connection *c) {
    return (slice){text_string(&c->input) + c->consumed, c->input.size - c->consumed};
}

// Of the next message with its header; just the header's until that has come.
static size_t next_size(const connection *c) {
    return MESSAGE_HEADER_SIZE + (size_t)message_get_u32(&(message_reader){.rest = unread(c)});
}

static bool is_oversized(const connection *c) {
    return next_size(c) > MESSAGE_HEADER_SIZE + WIRE_MAX_REQUEST;
}

static bool has_request(const connection *c) {
    return unread(c).size >= next_size(c) || is_oversized(c);
}

static void on_ready(uv_poll_t *poll, int status, int events);

// A request that is already buffered is taken up when its reply could be written, so each
// connection gets one request in a turn of the loop.
static void watch(connection *c) {
    if (c->is_closed)
        return;
    if (!c->is_waiting && !c->output && (c->closes_after_reply || c->set->is_draining)) {
        close_connection(c);
        return;
    }
    int events = c->is_waiting ? 0 : c->output || has_request(c) ? UV_WRITABLE : UV_READABLE;
    if (events == c->events)
        return;
    c->events = events;
    if (events ? uv_poll_start(&c->poll, events, on_ready) : uv_poll_stop(&c->poll))
        drop(c);
}

static ssize_t send_some(connection *c, const char *bytes, size_t size) {
    ssize_t sent = send(c->socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN)
        close_connection(c);
    return sent;
}

static void flush(connection *c) {
    ssize_t sent = send_some(c, c->output->bytes + c->sent, c->output->size - c->sent);
    if (sent < 0 || (c->sent += (size_t)sent) < c->output->size)
        return;
    reply_drop(c->output);
    c->output = NULL;
}

void connection_answer(connection *c, reply *r, histogram *latency) {
    stop_waiting(c);
    if (!r) {
        drop(c);
        return;
    }
    double now = clock_now();
    if (latency && reply_is_done(r))
        histogram_add(latency, now - c->since);
    c->set->metrics->failed += r->verdict == WIRE_FAILED;
    c->set->metrics->declined += r->verdict == WIRE_DECLINED;
    c->since = now;
    c->output = r;
    c->sent = 0;
    flush(c);
    watch(c);
}

void connection_refuse(connection *c, reply *r) {
    c->closes_after_reply = true;
    c->set->metrics->dropped += r != NULL;
    connection_answer(c, r, NULL);
}

void connection_wait(connection *c, waiter_list *list) {
    stop_waiting(c);
    c->is_waiting = true;
    LIST_INSERT_HEAD(list, c, in_waiters);
}

void waiters_answer(waiter_list *list, reply *r, histogram *latency) {
    while (!LIST_EMPTY(list))
        connection_answer(LIST_FIRST(list), reply_hold(r), latency);
}

static void receive(connection *c) {
    static char bytes[READ_SIZE];
    unsigned had = c->files.count;
    ssize_t got = message_read_some(c->socket, bytes, sizeof bytes, &c->files);
    c->set->files += c->files.count - had;
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN)
            close_connection(c);
        return;
    }
    if (c->input.size == 0)
        c->since = clock_now();
    text_append(&c->input, bytes, (size_t)got);
    if (c->input.failed)
        drop(c);
    else
        c->set->buffered += (size_t)got;
}

// Keeps only the start of the next request, once the whole ones are used up.
static void discard_consumed(connection *c) {
    if (c->is_closed || has_request(c))
        return;
    slice rest = unread(c);
    memmove(c->input.data, rest.data, rest.size);
    text_truncate(&c->input, rest.size);
    c->set->buffered -= c->consumed;
    c->consumed = 0;
    if (rest.size == 0) {
        text_free(&c->input);
        close_files(c); // any that came with a request that takes none
    }
}

static void take_request(connection *c) {
    c->set->metrics->requests++;
    if (is_oversized(c)) {
        error_set(JIT_ERROR_ARGUMENT, "a request of %zu bytes is over the limit of %d",
                  next_size(c) - MESSAGE_HEADER_SIZE, WIRE_MAX_REQUEST);
        connection_refuse(c, reply_failure());
        return;
    }
    slice message = {unread(c).data, next_size(c)};
    c->consumed += message.size;
    c->since = clock_now();
    c->set->on_request(c, message);
    discard_consumed(c);
}

// Whoever holds the most gives way, so clients that stall cannot starve the others.
static void enforce_limits(connection_set *set) {
    while (set->buffered > MAX_BUFFERED || set->files > set->max_files) {
        bool by_files = set->files > set->max_files;
        connection *greediest = TAILQ_FIRST(&set->all), *c;
        TAILQ_FOREACH(c, &set->all, in_set) {
            if (by_files ? c->files.count > greediest->files.count
                         : c->input.size > greediest->input.size)
                greediest = c;
        }
        drop(greediest);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    (void)events;
    connection *c = poll->data;
    if (status < 0)
        close_connection(c);
    else if (c->output)
        flush(c);
    else if (!has_request(c))
        receive(c);
    if (!c->is_closed && !c->output && !c->closes_after_reply && has_request(c))
        take_request(c);
    watch(c);
    enforce_limits(c->set);
}

connection *connection_open(connection_set *set, int socket, uid_t user) {
    connection *c = calloc(1, sizeof *c);
    if (!c || uv_poll_init(set->loop, &c->poll, socket) != 0) {
        free(c);
        close(socket);
        return NULL;
    }
    c->poll.data = c;
    c->set = set;
    c->socket = socket;
    c->user = user;
    c->since = clock_now();
    TAILQ_INSERT_TAIL(&set->all, c, in_set);
    set->metrics->connections++;
    watch(c);
    return c->is_closed ? NULL : c;
}

// A connection that waits is not polled, so this is also how its client's death is noticed.
static void send_sign_of_life(connection *c, const reply *working) {
    ssize_t sent = send_some(c, working->bytes, working->size);
    if (sent >= 0 && (size_t)sent < working->size)
        drop(c);
}

void connections_tick(connection_set *set) {
    reply *working = reply_encode((wire_reply){WIRE_WORKING});
    double now = clock_now();
    for (connection *c = TAILQ_FIRST(&set->all), *next; c; c = next) {
        next = TAILQ_NEXT(c, in_set);
        if (c->is_waiting && working)
            send_sign_of_life(c, working);
        else if ((c->output || c->input.size) && now - c->since > STALL_SECONDS)
            drop(c);
    }
    reply_drop(working);
}

bool connections_close_idlest(connection_set *set) {
    connection *idlest = NULL, *c;
    TAILQ_FOREACH(c, &set->all, in_set) {
        if (!c->is_waiting && (!idlest || c->since < idlest->since))
            idlest = c;
    }
    if (!idlest || clock_now() - idlest->since < IDLE_SECONDS)
        return false;
    drop(idlest);
    return true;
}

void connections_drain(connection_set *set) {
    set->is_draining = true;
    for (connection *c = TAILQ_FIRST(&set->all), *next; c; c = next) {
        next = TAILQ_NEXT(c, in_set);
        watch(c);
    }
}
