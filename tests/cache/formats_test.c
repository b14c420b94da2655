// Stored formats. The fixtures stand for files in the field: never make them again.
#include "base/files.h"
#include "cache/pack.h"
#include "cache/store.h"
#include "deploy/manifest.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(formats, .init = sandbox_enter_cpu, .fini = sandbox_leave);

Test(formats, a_cache_of_format_1_opens) {
    assert_ok(folder_create(sandbox_path("cache")));
    sandbox_write("cache/kernels.db", read_whole(source_path("tests/cache/fixtures/format1.db")));
    const cache *c = open_cache();
    assert_verifies(c);
    assert_ok(store_number(c, 2));
    cr_assert(finds_number(c, 1) && finds_number(c, 2));
}

Test(formats, a_pack_of_format_1_still_serves_its_source_but_not_its_generated_code) {
    manifest m = {0};
    target t;
    assert_ok(manifest_read(&m, source_path("tests/cache/fixtures/format1.txt")));
    assert_ok(target_parse(slice_of("gfx90a:sramecc+:xnack-"), &t));
    cr_assert_eq(m.count, 2);
    const char *pack = source_path("tests/cache/fixtures/format1.pack");
    code_request requests[VARIANT_COUNT];
    text code = {0};
    manifest_requests(&m.kernels[0], &t, requests);
    assert_fails(supply_find_in_pack(pack, requests, &code), JIT_ERROR_NOT_CACHED, "of format 1");
    cr_assert_eq(code.size, 0);
    manifest_requests(&m.kernels[1], &t, requests);
    assert_ok(supply_find_in_pack(pack, requests, &code));
    cr_assert(memmem(code.data, code.size, "fill", 4));
    text_free(&code);
    manifest_free(&m);
}

static const char *pack_for(const target *t) {
    cache_key key = key_number(1);
    key.target = t;
    const char *path = sandbox_path("odd ?#%41.pack");
    assert_ok(pack_write(path, &(keyed_module){&key, 1, code_number(1), ""}, 1));
    return path;
}

Test(formats, a_packs_target_serves_those_that_add_features) {
    const struct {
        target built, wanted;
        bool serves;
    } cases[] = {
        {{.name = "gfx942"}, {.name = "gfx942:sramecc+:xnack-"}, true},
        {{.name = "gfx942:xnack-"}, {.name = "gfx942:sramecc+:xnack-"}, true},
        {{.name = "gfx942:xnack+"}, {.name = "gfx942:sramecc+:xnack-"}, false},
        {{.name = "gfx942:xnack-"}, {.name = "gfx942"}, false},
        {{.name = "gfx110"}, {.name = "gfx1100"}, false},
        {{.name = "x86-64-v4"}, {.name = "x86-64"}, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cache_key key = key_number(1);
        key.target = &cases[i].wanted;
        key.recipe = "a later release";
        jit_status status = pack_find(pack_for(&cases[i].built), &key, NULL);
        cr_assert_eq(status == JIT_OK, cases[i].serves, "case %zu", i);
    }
}

Test(formats, a_pack_may_have_a_name_that_sqlite_reserves) {
    cache_key key = key_number(1);
    cr_assert(chdir(sandbox_path("")) == 0 && rename(pack_for(key.target), ":memory:") == 0);
    assert_ok(pack_find(":memory:", &key, NULL));
}

Test(formats, a_pack_says_why_it_does_not_serve) {
    const cache_key key = key_number(1);
    const char *pack = pack_for(key.target);
    cache_key other[] = {key_number(2), key, key, key};
    other[1].target = &(target){.name = "gfx1100"};
    other[2].abi = 2;
    other[3].variant = "tile";
    const char *reasons[] = {"does not have this kernel", "only for gfx942 and not for gfx1100",
                             "is of format 1", "not its tile variant"};
    for (size_t i = 0; i < COUNT_OF(other); i++)
        assert_fails(pack_find(pack, &other[i], NULL), JIT_ERROR_NOT_CACHED, reasons[i]);

    other[2].abi = 0;
    assert_fails(pack_find(pack, &other[2], NULL), JIT_ERROR_NOT_CACHED, reasons[2]);

    sqlite3_close(run_sql(pack, "UPDATE modules SET code = substr(code, 2)"));
    assert_fails(pack_find(pack, &key, NULL), JIT_ERROR_NOT_CACHED, "damaged");
    sqlite3_close(run_sql(pack, "PRAGMA user_version = 2"));
    assert_fails(pack_find(pack, &key, NULL), JIT_ERROR_SYSTEM, "newer hipjit");
    assert_ok(store_number(open_cache(), 1));
    assert_fails(pack_find(open_cache()->file, &key, NULL), JIT_ERROR_SYSTEM, "not a hipjit pack");
    assert_fails(pack_find(sandbox_path("no"), &key, NULL), JIT_ERROR_SYSTEM, "No such file");
    cr_assert(mkfifo(sandbox_path("pipe"), 0600) == 0);
    assert_fails(pack_find(sandbox_path("pipe"), &key, NULL), JIT_ERROR_SYSTEM, "not a file");
}
