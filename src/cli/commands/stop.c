#include "base/clock.h"
#include "cli/command.h"
#include "jit/context.h"

#include <unistd.h>

enum { EXIT_SECONDS = 10 }; // after draining, it has only its children to end

static jit_status stop_daemon(const client *daemon) {
    int socket = -1;
    if (client_connect(daemon, &socket) != CLIENT_DONE)
        return jit_last_status();
    text nothing = {0};
    bool drained =
        client_exchange(socket, &(wire_request){.kind = WIRE_STOP}, NULL, &nothing) == CLIENT_DONE;
    // The connection closes when the process has gone.
    if (drained)
        message_receive(socket, &nothing, 0, clock_now() + EXIT_SECONDS);
    text_free(&nothing);
    close(socket);
    return drained ? JIT_OK : jit_last_status();
}

static jit_status stop(const arguments *args) {
    (void)args;
    jit_context *c = jit_context_create(NULL);
    jit_status status = c ? stop_daemon(&c->supply.daemon) : jit_last_status();
    jit_context_destroy(c);
    return status;
}

const command stop_command = {
    .name = "stop",
    .operands = "",
    .summary = "Let the daemon finish its requests, and end it",
    .run = stop,
};
