// A helper process that takes requests on a socket, which is its standard input. It has a process
// group of its own, so that Ctrl-C reaches only the host, and one kill ends it with its children.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// A zeroed one is not running.
typedef struct {
    pid_t pid, parent;
    int socket;
} child;

// `output` becomes its standard output and error; with -1 it shares the host's. Sets errno.
bool child_start(child *c, const char *path, char *const *arguments, char *const *environment,
                 int output);
// Ends it, unless it was inherited through fork(). Gives its wait status, or zero if there is none.
int child_stop(child *c);
