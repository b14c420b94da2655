#include "server/memo.h"
#include "support/sandbox.h"

static memo m;

static reply *reply_of_size(size_t size) {
    static const char zeros[8000];
    return reply_encode(wire_reply_of(JIT_OK, (slice){zeros, size}));
}

static void put_new(const char *key, size_t size) {
    reply *r = reply_of_size(size);
    memo_put(&m, slice_of(key), r);
    reply_drop(r);
}

Test(memo, the_least_recently_used_goes_first) {
    memo_init(&m, 10000);
    put_new("a", 3000);
    put_new("b", 3000);
    put_new("c", 3000);
    cr_assert(memo_get(&m, slice_of("a")));
    put_new("d", 3000);
    put_new("too large", 8000);
    cr_assert(!memo_get(&m, slice_of("b")) && !memo_get(&m, slice_of("too large")));
    for (const char *key = "acd"; *key; key++)
        cr_assert(memo_get(&m, (slice){key, 1}));
    cr_assert_leq(m.bytes, 10000);
    memo_clear(&m);
}

Test(memo, a_shared_module_is_counted_once_and_outlives_its_entries) {
    memo_init(&m, 10000);
    reply *shared = reply_of_size(4000);
    for (int i = 0; i < 16; i++)
        memo_put(&m, slice_of(formatted("%d", i)), shared);
    cr_assert_eq(shared->holders, 1 + 16);
    memo_clear(&m);
    cr_assert_eq(m.bytes, 0);
    cr_assert_eq(shared->holders, 1);
    reply_drop(shared);
}
