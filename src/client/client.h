// The blocking client. Each request has a connection of its own, so threads and forked children
// have nothing to share or repair.
#pragma once

#include "base/arena.h"
#include "client/wire.h"

#include <sys/un.h>

typedef struct {
    const char *path;
    const char *private_folder; // which holds the socket; NULL if the path was named
    _Atomic double shunned_until;
} client;

// Touches no file. `named` is NULL for the default socket. The strings are put in the arena.
jit_status client_init(client *c, const char *named, arena *a);
// Fails if the path is too long for a socket.
jit_status client_address(const client *c, struct sockaddr_un *address);

// All but the first set the last error.
typedef enum {
    CLIENT_DONE,
    CLIENT_FAILED,      // the daemon tried
    CLIENT_DECLINED,    // it will not, or its executor died
    CLIENT_ABSENT,      // nothing listens
    CLIENT_UNUSABLE,    // what listens is not trusted or not understood; or the path is bad
    CLIENT_SHUNNED,     // it was not asked, having lately kept this client waiting in vain
    CLIENT_LOST,        // it died or fell silent, and may yet act on the request
    CLIENT_INTERRUPTED, // the host program ended the wait; the daemon may yet act
} client_outcome;

// Appends the answer. `files` may be NULL.
client_outcome client_ask(client *c, const wire_request *request, const message_files *files,
                          text *answer);

// The two halves of client_ask(). The socket is the caller's to close if the first is DONE.
client_outcome client_connect(const client *c, int *socket);
client_outcome client_exchange(int socket, const wire_request *request, const message_files *files,
                               text *answer);
