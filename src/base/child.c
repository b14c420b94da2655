#include "base/child.h"

#include "base/descriptor.h"
#include "base/lock.h"

#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

// The caller frees both.
static void describe_start(posix_spawn_file_actions_t *files, posix_spawnattr_t *attributes,
                           int socket, int output) {
    posix_spawn_file_actions_init(files);
    posix_spawn_file_actions_adddup2(files, socket, STDIN_FILENO);
    if (output >= 0) {
        posix_spawn_file_actions_adddup2(files, output, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(files, output, STDERR_FILENO);
    }
    posix_spawn_file_actions_addclosefrom_np(files, STDERR_FILENO + 1);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                             POSIX_SPAWN_SETSIGDEF);
}

// Gives an errno, or zero.
static int spawn(child *c, const char *path, char *const *arguments, char *const *environment,
                 int output) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    describe_start(&files, &attributes, ends[1], output);
    *c = (child){.parent = getpid(), .socket = descriptor_lift(ends[0])};
    int error = c->socket < 0
                    ? errno
                    : posix_spawn(&c->pid, path, &files, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    if (error && c->socket >= 0)
        close(c->socket);
    return error;
}

bool child_start(child *c, const char *path, char *const *arguments, char *const *environment,
                 int output) {
    // A process that was forked now would keep the far end open, and hide the helper's death.
    lock_take(LOCK_SPAWN);
    int error = spawn(c, path, arguments, environment, output);
    lock_drop(LOCK_SPAWN);
    if (error)
        *c = (child){0};
    errno = error;
    return !error;
}

int child_stop(child *c) {
    if (!c->pid)
        return 0;
    int status = 0;
    siginfo_t ignored;
    // Only a child that is not yet reaped is sure to still own its number.
    if (c->parent == getpid() &&
        waitid(P_PID, (id_t)c->pid, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0) {
        kill(-c->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(c->pid, &status, 0));
    }
    close(c->socket);
    *c = (child){0};
    return status;
}
