#include "base/claim.h"

#include "base/wait.h"

// The caller holds LOCK_CLAIMS.
static claim **claims(void) {
    static claim *first;
    static unsigned generation;
    if (generation != lock_generation())
        first = NULL;
    generation = lock_generation();
    return &first;
}

// A thread never waits for itself, as it would if the interrupt check asked for the same work.
static bool must_wait(const claim *wanted) {
    for (const claim *c = *claims(); c; c = c->next)
        if (c->work == wanted->work)
            return !pthread_equal(c->holder, wanted->holder);
    return false;
}

jit_status claim_take(claim *c, uint64_t work) {
    *c = (claim){work, pthread_self()};
    jit_status status = JIT_OK;
    lock_take(LOCK_CLAIMS);
    while (status == JIT_OK && must_wait(c))
        status = wait_for_change(LOCK_CLAIMS);
    if (status == JIT_OK) {
        c->next = *claims();
        *claims() = c;
    }
    lock_drop(LOCK_CLAIMS);
    return status;
}

void claim_drop(claim *c) {
    lock_take(LOCK_CLAIMS);
    claim **link = claims();
    while (*link && *link != c)
        link = &(*link)->next;
    if (*link)
        *link = c->next;
    lock_wake(LOCK_CLAIMS);
    lock_drop(LOCK_CLAIMS);
}
