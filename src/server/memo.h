// The memory tier: replies by key. Past its limit, the least recently used go.
#pragma once

#include "server/reply.h"

#include <sys/queue.h>

enum { MEMO_BUCKETS = 8192 };

typedef struct {
    size_t limit, bytes;
    LIST_HEAD(, memo_entry) buckets[MEMO_BUCKETS];
    TAILQ_HEAD(, memo_entry) by_age;
} memo;

// `m` must be zeroed.
void memo_init(memo *m, size_t limit);
void memo_clear(memo *m);

// The reply is the memo's: hold it to keep it. NULL if there is none.
reply *memo_get(memo *m, slice key);
// Copies the key and holds the reply, unless the key is known or they would crowd out the rest.
void memo_put(memo *m, slice key, reply *r);
