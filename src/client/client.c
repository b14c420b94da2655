#include "client/client.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "base/settings.h"
#include "base/wait.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SILENCE_SECONDS = 3,    // a dozen missed signs of life: stopped, and not merely busy
    PATIENCE_SECONDS = 300, // for a daemon that shows life and never answers
    // A wait in vain is not repeated for this many times its length, so a hung daemon costs at most
    // a twentieth of a program's time.
    SHUN_FACTOR = 20,
};

jit_status client_init(client *c, const char *named, arena *a) {
    *c = (client){.path = named};
    if (named)
        return JIT_OK;
    const char *runtime = environment_get("XDG_RUNTIME_DIR");
    text path = {0};
    if (runtime && runtime[0] == '/')
        text_format(&path, "%s/hipjit", runtime);
    else
        text_format(&path, "/tmp/hipjit-%u", geteuid());
    c->private_folder = arena_copy(a, text_slice(&path));
    text_add(&path, "/socket");
    c->path = arena_copy(a, text_slice(&path));
    bool made = c->private_folder && c->path && !path.failed;
    text_free(&path);
    return made ? JIT_OK : fail_memory();
}

jit_status client_address(const client *c, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t size = strlen(c->path);
    if (size >= sizeof address->sun_path)
        return fail(JIT_ERROR_SYSTEM,
                    "the socket path %s is too long: %zu bytes, where the limit is %zu; set "
                    "HIPJIT_SOCKET to a shorter one",
                    c->path, size, sizeof address->sun_path - 1);
    memcpy(address->sun_path, c->path, size);
    return JIT_OK;
}

// What the daemon sends gets executed. Naming a socket trusts its owner.
static jit_status check_peer(const client *c, int socket) {
    struct ucred peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return fail(JIT_ERROR_SYSTEM, "cannot tell who listens on %s: %m", c->path);
    if (c->private_folder)
        TRY(path_check_trusted(c->private_folder));
    struct stat about;
    if (peer.uid == geteuid() || peer.uid == 0 ||
        (!c->private_folder && stat(c->path, &about) == 0 && about.st_uid == peer.uid))
        return JIT_OK;
    return fail(JIT_ERROR_SYSTEM, "another user (uid %u) listens on %s", peer.uid, c->path);
}

// connect() waits while the daemon's backlog is full, for as long as a send may.
static bool connect_in_time(int socket, const struct sockaddr_un *address) {
    double deadline = clock_now() + SILENCE_SECONDS;
    struct timeval turn = {.tv_usec = WIRE_BEAT_MILLISECONDS * 1000};
    if (setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &turn, sizeof turn) != 0)
        return false;
    while (connect(socket, (const struct sockaddr *)address, sizeof *address) != 0) {
        if (errno != EAGAIN && errno != EINTR)
            return false;
        if (clock_now() > deadline) {
            errno = ETIMEDOUT;
            return false;
        }
        if (wait_check() != JIT_OK) {
            errno = ECANCELED;
            return false;
        }
    }
    return true;
}

static client_outcome explain_no_connection(const client *c) {
    if (errno == ECANCELED)
        return CLIENT_INTERRUPTED;
    if (errno == ENOENT || errno == ECONNREFUSED) {
        error_set(JIT_ERROR_SYSTEM, "no daemon listens on %s; start one with `hipjit serve`",
                  c->path);
        return CLIENT_ABSENT;
    }
    error_set(JIT_ERROR_SYSTEM, "cannot connect to the daemon on %s: %m", c->path);
    return errno == ETIMEDOUT ? CLIENT_LOST : CLIENT_UNUSABLE;
}

client_outcome client_connect(const client *c, int *connected) {
    struct sockaddr_un address;
    if (client_address(c, &address) != JIT_OK)
        return CLIENT_UNUSABLE;
    *connected = descriptor_lift(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (*connected < 0)
        return explain_no_connection(c);
    client_outcome outcome = !connect_in_time(*connected, &address) ? explain_no_connection(c)
                             : check_peer(c, *connected) != JIT_OK  ? CLIENT_UNUSABLE
                                                                    : CLIENT_DONE;
    if (outcome != CLIENT_DONE)
        close(*connected);
    return outcome;
}

static client_outcome explain_loss(void) {
    if (errno == ECANCELED) {
        fail_interrupted();
        return CLIENT_INTERRUPTED;
    }
    if (errno == ETIMEDOUT)
        error_set(JIT_ERROR_SYSTEM, "the daemon has been silent for %d seconds; is it stopped?",
                  SILENCE_SECONDS);
    else
        error_set(JIT_ERROR_SYSTEM, "the daemon did not answer: %m");
    return CLIENT_LOST;
}

static client_outcome await_reply(int socket, text *body, wire_reply *reply) {
    double deadline = clock_now() + PATIENCE_SECONDS;
    while (clock_now() < deadline) {
        if (!message_receive(socket, body, WIRE_MAX_REPLY, clock_now() + SILENCE_SECONDS))
            return explain_loss();
        if (wire_read_reply(text_slice(body), reply) != JIT_OK) {
            error_set(JIT_ERROR_SYSTEM, "the daemon is not understood: %s", jit_last_error());
            return CLIENT_UNUSABLE;
        }
        if (reply->verdict == WIRE_DONE)
            return CLIENT_DONE;
        if (reply->verdict != WIRE_WORKING) {
            error_set(reply->status ?: JIT_ERROR_SYSTEM, "%s", reply->payload.data);
            return reply->verdict == WIRE_FAILED ? CLIENT_FAILED : CLIENT_DECLINED;
        }
    }
    error_set(JIT_ERROR_SYSTEM, "the daemon has not finished in %d seconds", PATIENCE_SECONDS);
    return CLIENT_LOST;
}

client_outcome client_exchange(int socket, const wire_request *request, const message_files *files,
                               text *answer) {
    text message = {0};
    wire_reply reply = {0};
    client_outcome outcome = CLIENT_UNUSABLE;
    if (wire_write_request(request, &message) == JIT_OK) {
        // A daemon that hangs up early has left its reason to be read.
        bool sent =
            message_send_with(socket, text_slice(&message), files, clock_now() + SILENCE_SECONDS);
        outcome = sent || errno == EPIPE ? await_reply(socket, &message, &reply) : explain_loss();
    }
    if (outcome == CLIENT_DONE) {
        text_append(answer, reply.payload.data, reply.payload.size);
        outcome = text_status(answer) ? CLIENT_FAILED : CLIENT_DONE;
    }
    text_free(&message);
    return outcome;
}

client_outcome client_ask(client *c, const wire_request *request, const message_files *files,
                          text *answer) {
    double start = clock_now();
    if (start < c->shunned_until) {
        error_set(JIT_ERROR_SYSTEM, "the daemon failed to answer, and is left alone for now");
        return CLIENT_SHUNNED;
    }
    int socket = -1;
    client_outcome outcome = client_connect(c, &socket);
    if (outcome == CLIENT_DONE) {
        outcome = client_exchange(socket, request, files, answer);
        // This calls off a run that has not begun. A child that was forked meanwhile has the socket
        // too, so closing it would not.
        shutdown(socket, SHUT_RDWR);
        close(socket);
    }
    double end = clock_now();
    if (outcome == CLIENT_LOST && end - start >= SILENCE_SECONDS)
        c->shunned_until = end + SHUN_FACTOR * (end - start);
    return outcome;
}
