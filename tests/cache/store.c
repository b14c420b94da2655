#include "cache/store.h"

#include "support/kernels.h"

static arena memory;

const cache *open_cache(void) {
    settings *s = arena_alloc(&memory, sizeof *s);
    cache *c = arena_alloc(&memory, sizeof *c);
    assert_ok(settings_load(s, NULL, &memory));
    assert_ok(cache_init(c, s, &memory));
    return c;
}

cache_key key_number(int n) {
    static const target gfx942 = {.name = "gfx942"};
    return (cache_key){slice_of(formatted("kernel %d", n)), "dense", &gfx942, 1, "recipe", "title"};
}

slice code_number(int n) {
    static uint64_t code[CODE_SIZE / sizeof(uint64_t)];
    uint64_t state = (uint64_t)n;
    for (size_t i = 0; i < COUNT_OF(code); i++)
        code[i] = random_next(&state);
    return (slice){(const char *)code, sizeof code};
}

jit_status store_number(const cache *c, int n) {
    cache_key key = key_number(n);
    return cache_store(c, &(keyed_module){&key, 1, code_number(n), ""});
}

bool finds_number(const cache *c, int n) {
    cache_key key = key_number(n);
    text code = {0};
    bool found = cache_find(c, &key, &code, NULL);
    if (!slices_equal(text_slice(&code), found ? code_number(n) : slice_of("")))
        cr_assert_fail("kernel %d got the wrong code", n);
    text_free(&code);
    return found;
}

sqlite3 *run_sql(const char *path, const char *sql) {
    sqlite3 *db = NULL;
    cr_assert(sqlite3_open(path, &db) == SQLITE_OK &&
                  sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK,
              "%s: %s", sql, sqlite3_errmsg(db));
    return db;
}

void assert_verifies(const cache *c) {
    cache_totals totals;
    assert_ok(cache_verify(c, NULL, NULL, &totals));
    cr_assert_eq(totals.damaged, 0);
}
