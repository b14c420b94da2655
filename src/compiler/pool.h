// Workers that any number of threads share, so that one long compile does not hold up the others.
#pragma once

#include "compiler/worker.h"

enum { POOL_SIZE = 4 };

// Zeroed but for `program`, it is ready. The rest is under LOCK_WORKERS.
typedef struct {
    const char *program; // as in a worker
    worker idle[POOL_SIZE];
    unsigned idle_count, lent, generation;
    double last_lent;
} worker_pool;

// Lends a worker, which must be returned. It fails only if a wait is interrupted.
jit_status pool_borrow(worker_pool *p, worker *w);
void pool_return(worker_pool *p, worker *w);
void pool_stop(worker_pool *p);
