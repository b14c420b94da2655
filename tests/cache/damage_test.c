// Damage gives a miss, never wrong code, and the next store heals it.
#include "cache/store.h"
#include "support/kernels.h"

#include <stdlib.h>

TestSuite(damage, .init = sandbox_enter_cpu, .fini = sandbox_leave);

enum { MODULES = 3, HEADER_SIZE = 100, VERSION_AT = 60 };

static const cache *filled_cache(void) {
    const cache *c = open_cache();
    for (int n = 0; n < MODULES; n++)
        assert_ok(store_number(c, n));
    return c;
}

// Gives how many had to be stored again.
static int assert_heals(const cache *c, const char *damage) {
    int misses = 0;
    for (int n = 0; n < MODULES; n++) {
        if (finds_number(c, n))
            continue;
        misses++;
        cr_assert(store_number(c, n) == JIT_OK, "%s: %s", damage, jit_last_error());
        cr_assert(finds_number(c, n), "%s did not heal", damage);
    }
    return misses;
}

Test(damage, to_any_column_heals) {
    const char *changes[] = {"UPDATE modules SET code = substr(code, 1, 100)",
                             "UPDATE modules SET code = zeroblob(length(code))",
                             "UPDATE modules SET code = NULL",
                             "UPDATE kernels SET module = module % 3 + 1",
                             "UPDATE kernels SET checksum = 7",
                             "DELETE FROM modules",
                             "DROP TABLE kernels",
                             "ALTER TABLE modules DROP COLUMN code",
                             "PRAGMA application_id = 7",
                             "PRAGMA user_version = -1"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        const cache *c = filled_cache();
        sqlite3_close(run_sql(c->file, changes[i]));
        cr_assert_eq(assert_heals(c, changes[i]), MODULES, "%s", changes[i]);
        assert_verifies(c);
    }
}

Test(damage, cannot_turn_one_targets_code_into_anothers) {
    const cache *c = filled_cache();
    sqlite3_close(run_sql(c->file, "UPDATE modules SET target = 'gfx940'"));
    cache_key key = key_number(0);
    key.target = &(target){.name = "gfx940"};
    cr_assert_not(cache_find(c, &key, &(text){0}, NULL));
}

static int try_flip(const cache *c, slice whole, size_t at, int bit) {
    unsigned char *byte = (unsigned char *)whole.data + at;
    *byte ^= 1U << bit;
    sandbox_write("cache/kernels.db", whole);
    *byte ^= 1U << bit;
    return assert_heals(c, formatted("a flip in byte %zu", at));
}

Test(damage, to_any_byte_heals) {
    const cache *c = filled_cache();
    slice whole = read_whole(c->file);
    uint64_t seed = 6;
    int misses = 0;
    // The header, and then bytes that are in use, since most others are free space.
    for (int trial = 0; trial < 1200; trial++) {
        size_t at = (size_t)trial;
        while (trial >= HEADER_SIZE && !whole.data[at = random_next(&seed) % whole.size])
            continue;
        if (at / 4 == VERSION_AT / 4) // that makes it a newer file
            continue;
        misses += try_flip(c, whole, at, (int)(random_next(&seed) % 8));
    }
    cr_assert_gt(misses, 500);
}

// Such a page can take a new row and then fail to give it back.
Test(damage, to_any_pages_count_of_rows_heals) {
    enum { PAGE_SIZE = 4096, COUNT_AT = 4 };
    const cache *c = filled_cache();
    slice whole = read_whole(c->file);
    int misses = 0;
    for (size_t at = PAGE_SIZE + COUNT_AT; at < whole.size; at += PAGE_SIZE)
        for (int bit = 0; bit < 8; bit++)
            misses += try_flip(c, whole, at, bit);
    cr_assert_gt(misses, 0);
}

Test(damage, a_truncated_or_overwritten_file_heals) {
    const cache *c = filled_cache();
    slice whole = read_whole(c->file);
    for (size_t size = 0; size < whole.size - CODE_SIZE; size += size < HEADER_SIZE ? 33 : 3001) {
        sandbox_write("cache/kernels.db", (slice){whole.data, size});
        cr_assert_gt(assert_heals(c, formatted("a cut at %zu", size)), 0);
    }
    sandbox_write("cache/kernels.db", slice_of(formatted("%-5000s", "not a database")));
    sandbox_write("cache/kernels.db-journal", code_number(9));
    cr_assert_eq(assert_heals(c, "text"), MODULES);
    assert_verifies(c);
}

Test(damage, costs_a_compile_and_then_the_next_call_hits) {
    setenv("HIPJIT_LOG", "1", 1);
    cr_assert_eq(HIPJIT("run", "x*x", "--values", "3").status, 0);
    sqlite3_close(run_sql(open_cache()->file, "UPDATE modules SET code = substr(code, 1, 900)"));
    const char *sources[] = {"compiled", "cache hit"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        outcome o = HIPJIT("run", "x*x", "--values", "3");
        cr_assert_str_eq(o.out, "9\n");
        assert_contains(o.err, sources[i]);
    }
}

Test(damage, that_raises_the_version_is_explained_by_doctor) {
    const cache *c = filled_cache();
    sqlite3_close(run_sql(c->file, "PRAGMA user_version = 0x10001"));
    const char *report = HIPJIT("doctor").out;
    assert_contains(report, formatted("unusable %s: ", c->file));
    assert_contains(report, "or its header is damaged");
    assert_contains(report, "delete it");
}

Test(damage, a_newer_file_is_left_untouched) {
    const cache *c = filled_cache();
    sqlite3_close(run_sql(c->file, "DROP TABLE kernels; PRAGMA user_version = 2"));
    slice before = read_whole(c->file);
    cr_assert_not(finds_number(c, 0));
    assert_fails(store_number(c, 0), JIT_ERROR_SYSTEM, "newer hipjit");
    assert_fails(cache_prune(c), JIT_ERROR_SYSTEM, "newer hipjit");
    assert_fails(cache_clear(c), JIT_ERROR_SYSTEM, "newer hipjit");
    cr_assert_str_eq(HIPJIT("run", "x*x", "--values", "3").out, "9\n");
    cr_assert(slices_equal(before, read_whole(c->file)));
}
