#include "client/shared_memory.h"

#include "base/lock.h"

#include <stdlib.h>

// New pages cost more than copying to them, so this much is reused.
enum { STAGING_KEPT = 256 << 20 };

typedef struct allocation {
    region memory;
    LIST_ENTRY(allocation) link;
} allocation;

static void allocation_free(allocation *a) {
    LIST_REMOVE(a, link);
    region_free(&a->memory);
    free(a);
}

void shared_memory_free(shared_memory *m) {
    for (allocation *a = LIST_FIRST(&m->allocations), *next; a; a = next) {
        next = LIST_NEXT(a, link);
        allocation_free(a);
    }
    region_free(&m->spare_staging);
}

jit_status shared_alloc(shared_memory *m, size_t bytes, void **memory) {
    allocation *a = calloc(1, sizeof *a);
    jit_status status = a ? region_create(&a->memory, bytes) : fail_memory();
    if (status != JIT_OK) {
        free(a);
        return status;
    }
    *memory = a->memory.data;
    lock_take(LOCK_REMOTE);
    LIST_INSERT_HEAD(&m->allocations, a, link);
    lock_drop(LOCK_REMOTE);
    return JIT_OK;
}

static allocation *allocation_at(const shared_memory *m, const void *address) {
    allocation *a = LIST_FIRST(&m->allocations);
    while (a && (uintptr_t)address - (uintptr_t)a->memory.data >= a->memory.size)
        a = LIST_NEXT(a, link);
    return a;
}

region *shared_region_at(const shared_memory *m, const void *address) {
    allocation *a = allocation_at(m, address);
    return a ? &a->memory : NULL;
}

jit_status shared_release(shared_memory *m, void *memory) {
    lock_take(LOCK_REMOTE);
    allocation *a = allocation_at(m, memory);
    bool known = a && a->memory.data == memory;
    if (known)
        allocation_free(a);
    lock_drop(LOCK_REMOTE);
    return known ? JIT_OK
                 : fail(JIT_ERROR_ARGUMENT, "%p is not from this context's jit_alloc", memory);
}

jit_status shared_take_staging(shared_memory *m, size_t size, region *staging) {
    if (size == 0)
        return JIT_OK;
    lock_take(LOCK_REMOTE);
    *staging = m->spare_staging;
    m->spare_staging = (region){0};
    // After a fork, the parent is still using the one that was inherited.
    bool serves = size <= staging->size && m->spare_generation == lock_generation();
    lock_drop(LOCK_REMOTE);
    if (serves)
        return JIT_OK;
    region_free(staging);
    return region_create(staging, size);
}

void shared_return_staging(shared_memory *m, region *staging) {
    lock_take(LOCK_REMOTE);
    if (!m->spare_staging.data && staging->size <= STAGING_KEPT) {
        m->spare_staging = *staging;
        m->spare_generation = lock_generation();
        *staging = (region){0};
    }
    lock_drop(LOCK_REMOTE);
    region_free(staging);
}
