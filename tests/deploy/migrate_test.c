// Packs, caches and manifests of earlier releases. The fixtures stand for files in the field: never
// make them again. hipjit 0.3.0 wrote these, in release_0.3.0.tar.xz:
//   recorded.txt  three kernels that it recorded, and a user's source
//   old.pack      those, for gfx90a and x86-64
//   kernels.db    one variant of each: x*x + 1 and the source for gfx90a, the gradient for gfx1030,
//                 and x*3 for x86-64
//   largest.pack  for x86-64, the i32 sum of 8,192 x's, which has the most nodes that it allowed
// And 0.4.0 wrote these, in release_0.4.0.tar.xz:
//   kernels.txt   x*3, an RMSNorm, and its weight's gradient
//   old.pack      those, for gfx90a and x86-64
//   kernels.db    those, for x86-64
#include "base/files.h"
#include "cache/pack.h"
#include "deploy/manifest.h"
#include "support/kernels.h"
#include "support/process.h"
#include "support/sandbox.h"
#include "templates/contents.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

static void unpack(const char *release) {
    const char *archive =
        source_path(formatted("tests/deploy/fixtures/release_%s.tar.xz", release));
    cr_assert_eq(RUN("cmake", "-E", "tar", "xf", archive).status, 0);
}

static void set_up(void) {
    sandbox_enter_cpu();
    cr_assert(chdir(sandbox_path("")) == 0);
    unpack("0.3.0");
}

TestSuite(migrate, .init = set_up, .fini = sandbox_leave);

static const char *ends_with(int status, outcome o) {
    cr_assert_eq(o.status, status, "%s", o.err);
    return o.err;
}

static bool are_equal(const char *a, const char *b) {
    return slices_equal(read_whole(a), read_whole(b));
}

static void change(const char *path, const char *sql) {
    sqlite3 *db = NULL;
    cr_assert(!sqlite3_open(path, &db) && !sqlite3_exec(db, sql, NULL, NULL, NULL), "%s", sql);
    sqlite3_close(db);
}

// One that can get code nowhere else.
static jit_context *served_by(const char *pack) {
    return jit_context_create(&(jit_options){.packs = pack, .compile = "never", .cache_dir = "no"});
}

Test(migrate, a_pack_becomes_the_one_that_its_manifest_gives_and_may_do_so_in_place) {
    slice before = read_whole("old.pack");
    ends_with(0, HIPJIT("prewarm", "recorded.txt", "--arch", "x86-64,gfx90a", "-o", "fresh.pack"));
    assert_contains(ends_with(0, HIPJIT("prewarm", "old.pack", "-o", "new.pack")), "4 kernels");
    cr_assert(are_equal("new.pack", "fresh.pack") && slices_equal(before, read_whole("old.pack")));
    assert_ok(jit_prewarm(&(jit_prewarm_options){.manifest = "old.pack", .pack = "old.pack"}));
    cr_assert(are_equal("old.pack", "fresh.pack"));
}

Test(migrate, old_code_is_never_run_and_each_refusal_gives_the_command_that_mends_it) {
    const char *pack = sandbox_path("it's old"),
               *quoted = formatted("'%s'\\''s old'", sandbox_path("it"));
    cr_assert(link("old.pack", pack) == 0);
    const char *command = formatted("hipjit prewarm %s -o %s", quoted, quoted);
    setenv("HIPJIT_PACKS", pack, 1);
    assert_contains(ends_with(0, HIPJIT("compile", "x*3", "--arch", "x86-64")), "compiled");
    assert_contains(ends_with(1, HIPJIT("prewarm", "recorded.txt", "--arch", "x86-64", "--check")),
                    command);
    setenv("HIPJIT_COMPILE", "never", 1);
    assert_contains(ends_with(1, HIPJIT("compile", "x*x + 1", "--arch", "gfx90a")), command);
    outcome o = HIPJIT("doctor");
    ends_with(1, o);
    assert_contains(o.out, "pack           stale");
    assert_contains(o.out, command);
    ends_with(0, RUN("sh", "-c", formatted("HIPJIT_COMPILE= '%s'/%s", build_path(""), command)));
    assert_contains(ends_with(0, HIPJIT("compile", "x*x + 1", "--arch", "gfx90a")), "pack hit");
    assert_contains(HIPJIT("doctor").out, "4 kernels for ");
}

Test(migrate, code_of_another_contract_or_from_before_a_fix_is_a_miss) {
    target t;
    program *p = program_parse(slice_of("-x"), JIT_F32, NULL);
    assert_ok(target_parse(slice_of("x86-64"), &t));
    code_request request = {.program = p, .variant = VARIANT_DENSE, .target = &t};
    cache_key key = request_key_of(&request);
    const char *reasons[] = {"contract", "results"};
    for (size_t field = 0; field < COUNT_OF(reasons); field++) {
        kernel_variant k;
        text code = {0};
        assert_ok(variant_describe(p, &t, VARIANT_DENSE, &k));
        contents_append(&k, 1, &code);
        char *versions = (char *)memmem(code.data, code.size, "dense", 6) + 6;
        versions[4 * field]--;
        assert_ok(pack_write("p", &(keyed_module){&key, 1, text_slice(&code), ""}, 1));
        text_truncate(&code, 0);
        assert_fails(supply_find_in_pack("p", &request, &code), JIT_ERROR_NOT_CACHED,
                     reasons[field]);
        assert_contains(jit_last_error(), "`hipjit prewarm p -o p`");
        cr_assert_eq(code.size, 0);
        text_free(&code);
    }
    program_free(p);
}

Test(migrate, a_cache_gives_each_kernel_only_the_targets_that_it_had) {
    slice before = read_whole("kernels.db");
    assert_contains(ends_with(0, HIPJIT("prewarm", "kernels.db", "-o", "new.pack")),
                    "4 kernels, 13 variants");
    assert_contains(ends_with(2, HIPJIT("prewarm", "kernels.db", "-o", "kernels.db")),
                    "would replace");
    cr_assert(slices_equal(before, read_whole("kernels.db")));
    const char *gradient = sandbox_write("m", slice_of("f64 backward x*x*x\n"));
    ends_with(0, HIPJIT("prewarm", gradient, "--arch", "gfx1030", "-o", "new.pack", "--check"));
    ends_with(1, HIPJIT("prewarm", gradient, "--arch", "gfx90a", "-o", "new.pack", "--check"));
}

Test(migrate, an_old_cache_opens_whole_and_is_filled_from_itself) {
    setenv("HIPJIT_CACHE_DIR", sandbox_path(""), 1);
    assert_contains(HIPJIT("cache", "list").out, "variants 4, modules 4");
    assert_contains(ends_with(0, HIPJIT("prewarm", "kernels.db")), "13 compiled");
    assert_contains(HIPJIT("cache", "verify").out, "damaged 0");
    assert_contains(HIPJIT("cache", "list").out, "variants 17");
    assert_contains(ends_with(0, HIPJIT("compile", "x*3", "--arch", "x86-64")), "cache hit");
    assert_contains(ends_with(2, HIPJIT("prewarm", "old.pack", "-o", "kernels.db")),
                    "replace the cache");
}

Test(migrate, the_largest_kernel_comes_back_with_its_meaning) {
    ends_with(0, HIPJIT("prewarm", "largest.pack", "--arch", "cpu", "-o", "new.pack"));
    text sum = {0};
    text_add(&sum, "x");
    for (int i = 1; i < 8192; i++)
        text_add(&sum, "+x");
    jit_context *c = served_by("new.pack");
    int32_t values[] = {1, -3};
    assert_ok(jit_apply(jit_unary_in(c, sum.data, I32), values, values, 2, NULL));
    cr_assert(values[0] == 8192 && values[1] == -24576);
    jit_context_destroy(c);
    text_free(&sum);
}

Test(migrate, packs_of_0_1_and_0_2_come_back_for_their_own_targets) {
    const char *kernel = "f(a: f32, b: i16; s: f32) -> (f32, u8) { (a*s + b, b) }";
    for (int abi = 1; abi <= 2; abi++) {
        const char *old = source_path(formatted("tests/deploy/fixtures/abi%d.pack", abi));
        assert_contains(ends_with(0, HIPJIT("prewarm", old, "-o", "new.pack")),
                        "1 kernel, 12 variants");
        jit_context *stale = served_by(old), *c = served_by("new.pack");
        cr_assert_null(jit_define_in(stale, kernel));
        assert_fails(jit_last_status(), JIT_ERROR_NOT_CACHED, formatted("of format %d", abi));
        float sum = 0;
        uint8_t low = 0;
        run_dense(c, jit_define_in(c, kernel), (const void *[]){&(float){1.5F}, &(int16_t){300}},
                  (void *[]){&sum, &low}, 1, (jit_scalar[]){jit_real(4)});
        cr_assert(sum == 306 && low == 44);
        jit_context_destroy(stale);
        jit_context_destroy(c);
    }
}

Test(migrate, kernels_with_levels_come_back_from_a_pack_and_a_cache_of_0_4) {
    unpack("0.4.0");
    const char *rms = "rms(x, w per column; eps) { x * rsqrt(mean(x*x) + eps) * w }";
    float x[] = {2, -2}, w[] = {3, 5}, y[2] = {0};
    jit_tensor t[] = {
        {x, F32, 1, (int64_t[]){2}}, {w, F32, 1, (int64_t[]){2}}, {y, F32, 1, (int64_t[]){2}}};
    const jit_call call = {0, t, 2, t + 2, 1, (jit_scalar[]){jit_real(0)}, 1};
    assert_contains(ends_with(1, HIPJIT("prewarm", "kernels.txt", "--arch", "gfx90a", "-o",
                                        "old.pack", "--check")),
                    "hipjit prewarm old.pack -o old.pack");
    ends_with(0, HIPJIT("prewarm", "old.pack", "-o", "new.pack"));
    ends_with(0, HIPJIT("prewarm", "kernels.txt", "--arch", "x86-64,gfx90a", "-o", "fresh.pack"));
    cr_assert(are_equal("new.pack", "fresh.pack"));
    ends_with(0, HIPJIT("prewarm", "kernels.db", "-o", "cached.pack"));
    ends_with(0,
              HIPJIT("prewarm", "kernels.txt", "--arch", "x86-64", "-o", "cached.pack", "--check"));
    ends_with(0, HIPJIT("prewarm", "old.pack", "--arch", "cpu", "-o", "host.pack"));
    jit_context *c = served_by("host.pack");
    assert_ok(jit_launch(jit_define_in(c, rms), &call));
    cr_assert(y[0] == 3 && y[1] == -5);
    jit_context_destroy(c);
}

Test(migrate, damage_is_named_and_nothing_is_written) {
    const char *cases[][2] = {
        {"UPDATE modules SET code = x'00' WHERE abi = 0",
         "'fill' (source, gfx90a) is damaged; its text is whole"},
        {"UPDATE modules SET target = 'gfx908' WHERE abi = 0",
         "'fill' (source, gfx908) is damaged"},
        {"UPDATE kernels SET kernel = CAST('k(' AS BLOB) WHERE variant = 'tile'",
         "'k(' (tile, x86-64) is damaged, and so is its text"},
        {"DELETE FROM modules WHERE abi = 0", "'fill' (source, ) is damaged"},
        {"DELETE FROM kernels WHERE variant = 'source'", "has lost entries"},
        {"DELETE FROM kernels WHERE kernel LIKE 'backward%' OR variant = 'rows'",
         "has lost entries"},
        {"PRAGMA user_version = 2", "newer hipjit"},
        {"PRAGMA application_id = 0", "not a hipjit pack or cache"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        unpack("0.3.0");
        change("old.pack", cases[i][0]);
        slice before = read_whole("old.pack");
        assert_contains(ends_with(1, HIPJIT("prewarm", "old.pack", "-o", "old.pack")), cases[i][1]);
        cr_assert(slices_equal(before, read_whole("old.pack")));
    }
    unpack("0.3.0");
    cr_assert(truncate("old.pack", 50000) == 0);
    assert_contains(ends_with(1, HIPJIT("prewarm", "old.pack", "-o", "new.pack")), "malformed");
}

Test(migrate, named_targets_mend_damaged_code_but_may_not_cost_a_pack_its_sources) {
    assert_contains(ends_with(2, HIPJIT("prewarm", "old.pack", "--arch", "cpu", "-o", "old.pack")),
                    "would lose its HIP sources");
    change("old.pack", "UPDATE modules SET code = x'00' WHERE abi = 0");
    const char *said =
        ends_with(0, HIPJIT("prewarm", "old.pack", "--arch", "gfx90a", "-o", "new.pack"));
    assert_contains(said, "'fill' (source, gfx90a) is damaged");
    ends_with(0,
              HIPJIT("prewarm", "recorded.txt", "--arch", "gfx90a", "-o", "new.pack", "--check"));
}

Test(migrate, doctor_tells_a_good_pack_from_one_that_is_missing_damaged_or_for_another_device) {
    const char *m = sandbox_write("m", slice_of("f32 -x\n"));
    ends_with(0, HIPJIT("prewarm", m, "-o", "good"));
    ends_with(0, HIPJIT("prewarm", m, "-o", "damaged"));
    ends_with(0, HIPJIT("prewarm", m, "-o", "other", "--arch", "gfx90a"));
    change("damaged", "UPDATE modules SET code = x'00'");
    setenv("HIPJIT_PACKS", "good:none:damaged:other:m", 1);
    const char *report = HIPJIT("doctor").out;
    const char *rows[][2] = {{"ok", "good"},
                             {"missing", "none"},
                             {"unusable", "damaged"},
                             {"unused", "other"},
                             {"unusable", "m"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(report, formatted("%-8s %s", rows[i][0], sandbox_path(rows[i][1])));
}
