// Clients' connections. Each has one request in flight, and is not read until that is answered.
// They are polled, as libuv's streams can pass only other streams and not shared memory.
#pragma once

#include "server/metrics.h"
#include "server/reply.h"

#include <sys/queue.h>
#include <uv.h>

typedef struct connection connection;
typedef LIST_HEAD(, connection) waiter_list;

typedef struct {
    uv_loop_t *loop;
    metrics *metrics;
    // It must answer the request or make it wait. The message lasts only for the call.
    void (*on_request)(connection *c, slice message);
    size_t max_files;

    TAILQ_HEAD(, connection) all;
    size_t buffered, files; // held for requests that are not yet whole
    bool is_draining;
} connection_set;

struct connection {
    uv_poll_t poll;
    connection_set *set;
    TAILQ_ENTRY(connection) in_set;
    int socket, events;
    uid_t user;
    double since; // the start of what it is doing: idling, sending, waiting or reading

    text input;
    size_t consumed;
    message_files files;
    reply *output;
    size_t sent;
    bool is_closed, closes_after_reply;

    bool is_waiting, wants_stored_only;
    LIST_ENTRY(connection) in_waiters;
};

// The first four fields must be set.
void connections_init(connection_set *set);
// Sends signs of life to those that wait, and closes those that have stalled.
void connections_tick(connection_set *set);
// Makes room by closing the one that has been longest without a request. False if all are in use.
bool connections_close_idlest(connection_set *set);
// Closes each as soon as it has no request in flight.
void connections_drain(connection_set *set);

// Takes the socket. NULL when there is no memory.
connection *connection_open(connection_set *set, int socket, uid_t user);
// Takes the reply. `latency` may be NULL.
void connection_answer(connection *c, reply *r, histogram *latency);
// Answers, and then hangs up.
void connection_refuse(connection *c, reply *r);
// It leaves the list when it is answered or closed.
void connection_wait(connection *c, waiter_list *list);
message_files connection_take_files(connection *c);

void waiters_answer(waiter_list *list, reply *r, histogram *latency);
