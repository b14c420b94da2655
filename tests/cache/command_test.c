// hipjit cache.
#include "cache/store.h"

#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(command, .init = sandbox_enter_cpu, .fini = sandbox_leave);

static int fact(const char *action, int status, const char *name) {
    outcome o = HIPJIT("cache", action, "--json");
    cr_assert_eq(o.status, status, "%s", o.err);
    json_t *all = json_loads(o.out, 0, NULL), *value = json_object_get(all, name);
    cr_assert(json_is_integer(value), "no %s in: %s", name, o.out);
    int number = (int)json_integer_value(value);
    json_decref(all);
    return number;
}

Test(command, looking_at_no_cache_creates_none) {
    cr_assert_eq(fact("list", 0, "variants"), 0);
    cr_assert_eq(fact("verify", 0, "damaged"), 0);
    cr_assert(access(sandbox_path("cache"), F_OK) != 0);
    cr_assert_eq(HIPJIT("cache", "lust").status, 2);
}

Test(command, list_shows_a_kernels_text_as_text) {
    cr_assert_eq(HIPJIT("compile", "x /* \"'); DROP TABLE kernels; \\ \033[2J\xFF */").status, 0);
    const char *title = "f32 'x /* \"'); DROP TABLE kernels; \\  [2J? */'", *listed = NULL;
    assert_contains(HIPJIT("cache", "list").out, title);
    json_t *all = json_loads(HIPJIT("cache", "list", "--json").out, 0, NULL);
    cr_assert(json_unpack(all, "{s[{ss}!]}", "entries", "kernel", &listed) == 0);
    cr_assert_str_eq(listed, title);
    json_decref(all);
}

Test(command, verify_reports_prune_removes_and_clear_empties) {
    const cache *c = open_cache();
    for (int n = 0; n < 40; n++)
        assert_ok(store_number(c, n));
    sqlite3_close(run_sql(c->file, "UPDATE modules SET code = x'00' WHERE id IN (3, 5)"));
    cr_assert_eq(fact("verify", 1, "damaged"), 2);
    cr_assert_eq(fact("prune", 0, "removed"), 2);
    cr_assert_eq(fact("verify", 0, "variants"), 38);

    setenv("HIPJIT_CACHE_LIMIT", "128K", 1);
    int left = fact("prune", 0, "variants");
    cr_assert(left > 5 && read_whole(c->file).size <= 128 * 1024);
    cr_assert(finds_number(c, 39) && !finds_number(c, 0));
    cr_assert_eq(fact("clear", 0, "removed"), left);
    cr_assert_not(finds_number(c, 39));
}

Test(command, a_ruined_file_fails_to_verify_until_it_is_pruned_or_cleared) {
    assert_ok(cache_check(open_cache()));
    const char *cures[] = {"prune", "clear"};
    for (size_t i = 0; i < COUNT_OF(cures); i++) {
        sandbox_write("cache/kernels.db", slice_of(formatted("%-5000s", "not a database")));
        outcome o = HIPJIT("cache", "verify");
        cr_assert_eq(o.status, 1);
        assert_contains(o.err, "kernels.db");
        cr_assert_eq(fact(cures[i], 0, "variants"), 0);
        cr_assert_eq(fact("verify", 0, "damaged"), 0);
    }
}
