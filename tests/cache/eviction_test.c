// The size bound.
#include "cache/store.h"

#include <stdlib.h>

TestSuite(eviction, .init = sandbox_enter_cpu, .fini = sandbox_leave);

Test(eviction, the_file_keeps_to_its_limit_and_loses_the_least_recently_used) {
    setenv("HIPJIT_CACHE_LIMIT", "256K", 1);
    const cache *c = open_cache();
    for (int n = 0; n < 150; n++) {
        assert_ok(store_number(c, n));
        cr_assert(finds_number(c, 0), "the kernel in use was evicted by number %d", n);
        cr_assert_leq(read_whole(c->file).size, 256 * 1024);
    }
    for (int n = 1; n < 100; n++)
        cr_assert_not(finds_number(c, n));
    for (int n = 130; n < 150; n++)
        cr_assert(finds_number(c, n));
    assert_verifies(c);
}

Test(eviction, hits_stop_writing_when_nothing_is_stored) {
    setenv("HIPJIT_CACHE_LIMIT", "256K", 1);
    const cache *c = open_cache();
    for (int n = 0; n < 20; n++)
        assert_ok(store_number(c, n));
    sqlite3_close(run_sql(c->file, "UPDATE modules SET used_at = used_at - 86400"));
    slice rounds[3] = {read_whole(c->file)};
    for (int round = 1; round < 3; round++) {
        for (int n = 0; n < 20; n++)
            cr_assert(finds_number(c, n));
        rounds[round] = read_whole(c->file);
    }
    cr_assert_not(slices_equal(rounds[0], rounds[1]), "a use after a day was not noted");
    cr_assert(slices_equal(rounds[1], rounds[2]));
}

Test(eviction, a_module_over_the_limit_evicts_nothing) {
    assert_ok(store_number(open_cache(), 1));
    setenv("HIPJIT_CACHE_LIMIT", "1K", 1);
    assert_fails(store_number(open_cache(), 2), JIT_ERROR_SYSTEM, "HIPJIT_CACHE_LIMIT");
    cr_assert(finds_number(open_cache(), 1));
}

Test(eviction, sizes_read_as_people_write_them) {
    cr_assert_eq(open_cache()->settings->cache_limit, 1073741824);
    const struct {
        const char *written;
        int64_t bytes;
    } sizes[] = {{"0", 0},
                 {"4096", 4096},
                 {"10k", 10240},
                 {" 1.5 MiB\r", 1572864},
                 {"3GB", 3221225472},
                 {"1T", 1099511627776}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        setenv("HIPJIT_CACHE_LIMIT", sizes[i].written, 1);
        cr_assert_eq(open_cache()->settings->cache_limit, sizes[i].bytes, "%s", sizes[i].written);
    }
    const char *bad[] = {"lots", "-1", "1,5G", "5 parsecs", "nan", "G", "1e30", "99999999T"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        cr_assert_null(jit_context_create(&(jit_options){.cache_limit = bad[i]}), "%s", bad[i]);
        assert_contains(jit_last_error(), "HIPJIT_CACHE_LIMIT");
    }
}
