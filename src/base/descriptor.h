#pragma once

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

// Moves a new descriptor above the standard three; -1 if it is -1 or cannot be moved. A host that
// has closed one of those would print into ours, or replace it when it opens its own again.
static inline int descriptor_lift(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int lifted = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), cause = errno;
    close(descriptor);
    errno = cause;
    return lifted;
}
