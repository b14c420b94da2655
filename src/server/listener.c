#include "server/listener.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static jit_status find_group(const char *name, gid_t *group) {
    const struct group *entry = getgrnam(name);
    char *end = NULL;
    unsigned long number = strtoul(name, &end, 10);
    if (!entry && (end == name || *end || number >= (gid_t)-1))
        return fail(JIT_ERROR_ARGUMENT, "there is no group '%s'", name);
    *group = entry ? entry->gr_gid : (gid_t)number;
    return JIT_OK;
}

static jit_status fail_taken(const char *path) {
    return fail(JIT_ERROR_SYSTEM, "a daemon is already running on %s; `hipjit stop` ends it", path);
}

// The lock settles a race between two daemons that both find a stale socket. Its file stays:
// removing it would let each of two daemons lock a file of its own.
static jit_status take_lock(listener *l, const char *path) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s.lock", path);
    l->lock = open(name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (l->lock < 0)
        return fail(JIT_ERROR_SYSTEM, "cannot serve on %s: %s", path,
                    errno == ENOENT ? "its folder does not exist" : strerror(errno));
    if (flock(l->lock, LOCK_EX | LOCK_NB) == 0)
        return JIT_OK;
    return errno == EWOULDBLOCK ? fail_taken(path)
                                : fail(JIT_ERROR_SYSTEM, "cannot lock %s: %m", name);
}

static jit_status remove_stale(const client *place) {
    struct stat about;
    if (lstat(place->path, &about) != 0)
        return JIT_OK;
    if (!S_ISSOCK(about.st_mode))
        return fail(JIT_ERROR_SYSTEM, "%s exists and is not a socket", place->path);
    int socket = -1;
    client_outcome outcome = client_connect(place, &socket);
    if (outcome == CLIENT_DONE) {
        close(socket);
        return fail_taken(place->path);
    }
    if (outcome != CLIENT_ABSENT)
        return jit_last_status();
    if (unlink(place->path) != 0)
        return fail(JIT_ERROR_SYSTEM, "cannot remove the stale socket %s: %m", place->path);
    return JIT_OK;
}

static jit_status bind_and_listen(listener *l, const char *path,
                                  const struct sockaddr_un *address) {
    l->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    mode_t mask = umask(l->is_shared ? 0117 : 0177);
    bool bound =
        l->socket >= 0 && bind(l->socket, (const struct sockaddr *)address, sizeof *address) == 0;
    umask(mask);
    if (!bound)
        return fail(JIT_ERROR_SYSTEM, "cannot make the socket %s: %m", path);
    l->path = path;
    if (l->is_shared && lchown(path, (uid_t)-1, l->group) != 0)
        return fail(JIT_ERROR_SYSTEM, "cannot give %s to the group %u: %m", path, l->group);
    if (listen(l->socket, SOMAXCONN) != 0)
        return fail(JIT_ERROR_SYSTEM, "cannot listen on %s: %m", path);
    return JIT_OK;
}

jit_status listener_open(listener *l, const client *place, const char *group) {
    *l = (listener){.socket = -1, .lock = -1, .is_shared = group != NULL};
    struct sockaddr_un address;
    TRY(client_address(place, &address));
    if (group)
        TRY(find_group(group, &l->group));
    if (group && place->private_folder)
        return fail(JIT_ERROR_ARGUMENT, "the default socket is private; with --group, set "
                                        "HIPJIT_SOCKET to a path that the group can reach");
    if (place->private_folder) {
        TRY(folder_create(place->private_folder));
        TRY(path_check_trusted(place->private_folder));
    }
    TRY(take_lock(l, place->path));
    TRY(remove_stale(place));
    return bind_and_listen(l, place->path, &address);
}

void listener_close(listener *l) {
    if (l->path)
        unlink(l->path);
    if (l->socket >= 0)
        close(l->socket);
    if (l->lock >= 0)
        close(l->lock);
    l->path = NULL;
    l->socket = l->lock = -1;
}

static bool has_extra_group(int socket, gid_t group) {
    static gid_t groups[NGROUPS_MAX];
    socklen_t size = sizeof groups;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) != 0)
        return false;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == group)
            return true;
    return false;
}

bool listener_admits(const listener *l, int socket, uid_t *user) {
    struct ucred peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return false;
    *user = peer.uid;
    return peer.uid == geteuid() || peer.uid == 0 ||
           (l->is_shared && (peer.gid == l->group || has_extra_group(socket, l->group)));
}
