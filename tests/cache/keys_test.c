// What hits and what misses.
#include "base/files.h"
#include "base/stamp.h"
#include "cache/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(keys, .init = sandbox_enter_cpu, .fini = sandbox_leave);

Test(keys, every_part_of_the_key_counts) {
    const cache *c = open_cache();
    assert_ok(store_number(c, 1));
    cache_key same = key_number(1), others[] = {key_number(2), same, same, same, same};
    others[1].variant = "rows";
    others[2].target = &(target){.name = "gfx942:xnack+"};
    others[3].abi++;
    others[4].recipe = "another generator, or other options";
    text code = {0};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_assert_not(cache_find(c, &others[i], &code, NULL), "key %zu hit", i);
    cr_assert(finds_number(c, 1));
}

Test(keys, a_module_is_found_by_each_kernel_and_by_its_whole_list) {
    const cache *c = open_cache();
    cache_key keys[] = {key_number(1), key_number(2)};
    assert_ok(store_number(c, 1));
    text code = {0};
    cr_assert_not(cache_find_module(c, keys, 2, &code));
    for (int again = 0; again < 2; again++)
        assert_ok(cache_store(c, &(keyed_module){keys, 2, code_number(2), ""}));
    cr_assert(finds_number(c, 2));
    cr_assert(cache_find_module(c, keys, 2, &code));
    cr_assert(slices_equal(text_slice(&code), code_number(2)));
    text_free(&code);
    cache_totals totals;
    assert_ok(cache_list(c, NULL, NULL, &totals));
    cr_assert_eq(totals.modules, 2);
}

static const char *compile_square(void) {
    outcome o = HIPJIT("compile", "x*x");
    cr_assert_eq(o.status, 0, "%s", o.err);
    return o.err;
}

Test(keys, a_changed_compiler_misses_and_is_pruned) {
    const char *cc = sandbox_write("cc", slice_of("#!/bin/sh\nexec cc \"$@\"\n"));
    chmod(cc, 0700);
    setenv("HIPJIT_CC", cc, 1);
    assert_contains(compile_square(), "compiled");
    assert_contains(compile_square(), "cache hit");
    sandbox_write("cc", slice_of("#!/bin/sh\nexec cc -O1 \"$@\"\n"));
    assert_contains(compile_square(), "compiled");
    assert_contains(HIPJIT("cache", "verify").out, "damaged 0, outdated 1");
    assert_contains(HIPJIT("cache", "prune").out, "removed 1, variants 1");
    assert_contains(compile_square(), "cache hit");
}

Test(keys, a_moved_cache_still_hits_under_any_name) {
    assert_contains(compile_square(), "compiled");
    const char *moved = sandbox_path("it's 100% odd?mode=ro#\xC3\xA9");
    cr_assert(rename(sandbox_path("cache"), moved) == 0);
    setenv("HIPJIT_CACHE_DIR", moved, 1);
    assert_contains(compile_square(), "cache hit");
}

Test(keys, compiler_variables_change_nothing) {
    require_recent_hiprtc();
    const char *first = sandbox_path("first"), *second = sandbox_path("second");
    cr_assert_eq(HIPJIT("compile", "x*x+x", "--arch", "gfx1100", "-o", first).status, 0);
    setenv("HIPRTC_COMPILE_OPTIONS_APPEND", "-O0 -ffast-math", 1);
    setenv("GPU_ENABLE_WGP_MODE", "0", 1);
    setenv("HIP_DEVICE_LIB_PATH", sandbox_path("none"), 1);
    assert_contains(HIPJIT("compile", "x*x+x", "--arch", "gfx1100").err, "cache hit");
    setenv("HIPJIT_CACHE_DIR", sandbox_path("empty"), 1);
    assert_contains(HIPJIT("compile", "x*x+x", "--arch", "gfx1100", "-o", second).err, "compiled");
    cr_assert(slices_equal(read_whole(first), read_whole(second)));
}

Test(keys, another_path_to_the_same_compiler_hits_but_not_another_name_for_it) {
    chmod(sandbox_write("cc", slice_of("#!/bin/sh\nexec cc \"$@\"\n")), 0700);
    cr_assert(symlink(".", sandbox_path("link")) == 0 && symlink("cc", sandbox_path("clang")) == 0);
    const char *paths[] = {"cc", "link/cc", "clang"}, *sources[] = {"compiled", "hit", "compiled"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        setenv("HIPJIT_CC", sandbox_path(paths[i]), 1);
        assert_contains(compile_square(), sources[i]);
    }
}

Test(keys, a_library_path_that_leads_to_the_same_compiler_hits) {
    require_recent_hiprtc();
    const char *paths[] = {build_path("rocm/lib"), "", sandbox_path(""),
                           formatted("/absent:%s", build_path("rocm/lib"))};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        setenv("LD_LIBRARY_PATH", paths[i], 1);
        assert_contains(compile_square(), i ? "cache hit" : "compiled");
        assert_contains(HIPJIT("compile", "x*x", "--arch", "gfx942").err,
                        i ? "cache hit" : "compiled");
    }
}

Test(keys, a_library_path_that_leads_to_another_library_misses) {
    const char *folders[] = {"home", "other", "rival"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        assert_ok(folder_create(sandbox_path(folders[i])));
        sandbox_write(formatted("%s/libLLVM.so", folders[i]), (slice){"xxx", i + 1});
    }
    const struct {
        const char *loaded, *then, *now;
        bool hits;
    } cases[] = {
        {"home/libLLVM.so", "none", "home", true},    {"home/libLLVM.so", "home", "none", true},
        {"home/libLLVM.so", "none", "rival", false},  {"home/libLLVM.so", "rival", "rival", true},
        {"other/libLLVM.so", "other", "none", false}, {"other/libLLVM.so", "other", "other", true},
        {"other/libLLVM.so", "none", "other", true},  {"other/libLLVM.so", "other", "home", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text stamp = {0};
        setenv("LD_LIBRARY_PATH", sandbox_path(cases[i].then), 1);
        stamp_add_search(&stamp, sandbox_path(cases[i].loaded), sandbox_path("home/libhiprtc.so"));
        setenv("LD_LIBRARY_PATH", sandbox_path(cases[i].now), 1);
        cr_assert_eq(stamp_suits_search(text_slice(&stamp)), cases[i].hits, "case %zu", i);
        cr_assert(stamp_is_current(text_slice(&stamp)));
        text_free(&stamp);
    }
}
