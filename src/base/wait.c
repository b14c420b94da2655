#include "base/wait.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>

static const double check_seconds = 0.05;
static const char interruption[] = "the wait was interrupted";

static _Atomic(bool (*)(void)) interrupt_check;

void wait_set_interrupt_check(bool (*should_stop)(void)) {
    interrupt_check = should_stop;
}

jit_status fail_interrupted(void) {
    return fail(JIT_ERROR_SYSTEM, "%s", interruption);
}

bool was_interrupted(void) {
    return strcmp(jit_last_error(), interruption) == 0;
}

jit_status wait_check(void) {
    bool (*should_stop)(void) = interrupt_check;
    return should_stop && should_stop() ? fail_interrupted() : JIT_OK;
}

bool wait_for_descriptor(int descriptor, short event, double deadline) {
    double left = deadline - clock_now();
    if (left <= 0) {
        errno = ETIMEDOUT;
        return false;
    }
    struct pollfd watch = {.fd = descriptor, .events = event};
    int ready = poll(&watch, 1, (int)(MIN(left, check_seconds) * 1000) + 1);
    if (ready < 0 && errno != EINTR)
        return false;
    if (ready > 0 || wait_check() == JIT_OK)
        return true;
    errno = ECANCELED;
    return false;
}

jit_status wait_for_change(lock_name name) {
    lock_sleep(name, check_seconds);
    lock_drop(name);
    jit_status status = wait_check();
    lock_take(name);
    return status;
}
