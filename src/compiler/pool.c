#include "compiler/pool.h"

#include "base/clock.h"
#include "base/wait.h"

// A burst of quick compiles takes turns, since each worker holds about 100 MB. When none has been
// lent for this long, the compiles are slow ones, and one more worker starts.
static const double stalled_seconds = 0.25;

static bool must_wait(worker_pool *p) {
    if (p->generation != lock_generation())
        p->lent = 0;
    p->generation = lock_generation();
    return !p->idle_count && p->lent >= POOL_SIZE && clock_now() < p->last_lent + stalled_seconds;
}

jit_status pool_borrow(worker_pool *p, worker *w) {
    jit_status status = JIT_OK;
    lock_take(LOCK_WORKERS);
    while (status == JIT_OK && must_wait(p))
        status = wait_for_change(LOCK_WORKERS);
    if (status == JIT_OK) {
        *w = p->idle_count ? p->idle[--p->idle_count] : (worker){.program = p->program};
        p->lent++;
        p->last_lent = clock_now();
    }
    lock_drop(LOCK_WORKERS);
    return status;
}

void pool_return(worker_pool *p, worker *w) {
    lock_take(LOCK_WORKERS);
    p->lent--;
    bool kept = p->idle_count < POOL_SIZE;
    if (kept)
        p->idle[p->idle_count++] = *w;
    lock_wake(LOCK_WORKERS);
    lock_drop(LOCK_WORKERS);
    if (!kept)
        worker_stop(w);
}

void pool_stop(worker_pool *p) {
    while (p->idle_count)
        worker_stop(&p->idle[--p->idle_count]);
}
