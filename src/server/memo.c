#include "server/memo.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

typedef struct memo_entry {
    LIST_ENTRY(memo_entry) in_bucket;
    TAILQ_ENTRY(memo_entry) in_age;
    reply *reply;
    size_t key_size;
    char key[];
} memo_entry;

void memo_init(memo *m, size_t limit) {
    m->limit = limit;
    TAILQ_INIT(&m->by_age);
}

// A module that holds a batch of kernels is counted once.
static void shrink_to(memo *m, size_t bytes) {
    for (memo_entry *e = TAILQ_FIRST(&m->by_age), *next; e && m->bytes > bytes; e = next) {
        next = TAILQ_NEXT(e, in_age);
        LIST_REMOVE(e, in_bucket);
        TAILQ_REMOVE(&m->by_age, e, in_age);
        m->bytes -= sizeof *e + e->key_size + (--e->reply->memo_entries ? 0 : e->reply->size);
        reply_drop(e->reply);
        free(e);
    }
}

void memo_clear(memo *m) {
    shrink_to(m, 0);
}

static size_t bucket_of(slice key) {
    return hash_bytes(key, 0) % MEMO_BUCKETS;
}

reply *memo_get(memo *m, slice key) {
    memo_entry *e = LIST_FIRST(&m->buckets[bucket_of(key)]);
    while (e && !slices_equal((slice){e->key, e->key_size}, key))
        e = LIST_NEXT(e, in_bucket);
    if (!e)
        return NULL;
    TAILQ_REMOVE(&m->by_age, e, in_age);
    TAILQ_INSERT_TAIL(&m->by_age, e, in_age);
    return e->reply;
}

void memo_put(memo *m, slice key, reply *r) {
    if (!r || key.size + r->size > m->limit / 2 || memo_get(m, key))
        return;
    memo_entry *e = malloc(sizeof *e + key.size);
    if (!e)
        return;
    *e = (memo_entry){.reply = reply_hold(r), .key_size = key.size};
    memcpy(e->key, key.data, key.size);
    size_t bucket = bucket_of(key);
    LIST_INSERT_HEAD(&m->buckets[bucket], e, in_bucket);
    TAILQ_INSERT_TAIL(&m->by_age, e, in_age);
    m->bytes += sizeof *e + key.size + (r->memo_entries++ ? 0 : r->size);
    shrink_to(m, m->limit);
}
