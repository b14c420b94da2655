// A claim lets one thread at a time do a slow piece of work, such as one compile. Unlike a lock, it
// holds up only those who want the same work: fork() does not wait for it, and a child has none.
#pragma once

#include "base/error.h"

#include <pthread.h>

typedef struct claim {
    uint64_t work;
    pthread_t holder;
    struct claim *next;
} claim;

// Waits while another thread has claimed this work, and fails if that wait is interrupted. The
// claim must stay where it is until it is dropped.
jit_status claim_take(claim *c, uint64_t work);
void claim_drop(claim *c);
