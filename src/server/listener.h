// The daemon's socket: who has it, and who may connect.
#pragma once

#include "client/client.h"

#include <sys/types.h>

typedef struct {
    const char *path; // set once the socket's file is this daemon's
    int socket, lock;
    bool is_shared;
    gid_t group;
} listener;

// `group` is a name or a number, or NULL to admit only this user and root. It changes the umask for
// a moment, so no other thread may be running.
jit_status listener_open(listener *l, const client *place, const char *group);
// Leaves the path free for another daemon. It may be called again, and after a failure to open.
void listener_close(listener *l);

// Whether the peer of an accepted socket may use the daemon.
bool listener_admits(const listener *l, int socket, uid_t *user);
