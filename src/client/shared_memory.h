// The regions that a context shares with the daemon: its own allocations, and staging regions, into
// which the other operands of a run are copied.
#pragma once

#include "client/region.h"

#include <sys/queue.h>

// A zeroed one is empty. It is under LOCK_REMOTE.
typedef struct {
    LIST_HEAD(, allocation) allocations;
    region spare_staging;
    unsigned spare_generation;
} shared_memory;

void shared_memory_free(shared_memory *m);

jit_status shared_alloc(shared_memory *m, size_t bytes, void **memory);
jit_status shared_release(shared_memory *m, void *memory);
// The allocation that holds this address, or NULL. Here alone, the caller takes the lock.
region *shared_region_at(const shared_memory *m, const void *address);

jit_status shared_take_staging(shared_memory *m, size_t size, region *staging);
void shared_return_staging(shared_memory *m, region *staging);
