#include "base/size_limit.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

static sigset_t the_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    return set;
}

// The signal goes to the thread that wrote, so the host's own handling of it is left alone.
size_limit size_limit_enter(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return (size_limit){UINT64_MAX};
    sigset_t blocked = the_signal(), before;
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return (size_limit){limit.rlim_cur, !sigismember(&before, SIGXFSZ)};
}

void size_limit_leave(size_limit limit) {
    if (!limit.holds_signal)
        return;
    int cause = errno;
    sigset_t blocked = the_signal();
    sigtimedwait(&blocked, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
    errno = cause;
}
