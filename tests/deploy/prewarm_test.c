// hipjit prewarm and jit_prewarm.
#include "base/text.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TestSuite(prewarm, .init = sandbox_enter_cpu, .fini = sandbox_leave);

#define FILL                                                                                       \
    "source fill \"extern \\\"C\\\" __global__ void fill(int *y) { *y = sizeof __FILE__; }\""

static const char *manifest_of(const char *contents) {
    return sandbox_write("m", slice_of(contents));
}

// Enough for several modules. A `step` that is odd changes only their order.
static const char *many_kernels(int step) {
    const char *contents = FILL "\n";
    for (int i = 0; i < 16; i++)
        contents = formatted("%sf64 x + %d\n", contents, i * step % 16);
    return manifest_of(contents);
}

static const char *succeeded(outcome o) {
    cr_assert_eq(o.status, 0, "%s", o.err);
    return o.err;
}

static const char *failed(int status, outcome o) {
    cr_assert_eq(o.status, status, "%s", o.err);
    return o.err;
}

Test(prewarm, fills_the_cache_and_skips_what_it_has) {
    succeeded(HIPJIT("compile", "x+1", "--variant", "tile"));
    const char *m = manifest_of("f32 x+1\n");
    assert_contains(failed(1, HIPJIT("prewarm", m, "--check")), "3 of the 4 variants");
    assert_contains(succeeded(HIPJIT("prewarm", m)), "3 compiled, 1 already stored");
    const char *again = succeeded(HIPJIT("prewarm", m));
    assert_contains(again, "0 compiled, 4 already stored");
    cr_assert_null(strchr(again, '\r'), "a bar was drawn, but not on a terminal");
    assert_contains(succeeded(HIPJIT("compile", "x + 1", "--variant", "rows")), "cache hit");
    succeeded(HIPJIT("prewarm", m, "--check"));
    const char *command = formatted("'%s' prewarm '%s'", build_path("hipjit"), m);
    assert_contains(RUN("script", "-qec", command, "/dev/null").out, "#] 100% 4/4");
}

Test(prewarm, a_pack_is_the_same_whatever_the_order_cores_cache_or_interruptions) {
    require_recent_hiprtc();
    const char *first = sandbox_path("first"), *second = sandbox_path("second");
    succeeded(HIPJIT("prewarm", many_kernels(1), "--arch", "gfx942,gfx1100", "-o", first));

    setenv("HIPJIT_CACHE_DIR", sandbox_path("another"), 1);
    setenv("TMPDIR", sandbox_path(""), 1);
    succeeded(HIPJIT("compile", "x+3", "--dtype", "f64", "--arch", "gfx942"));
    const char *old = read_whole(sandbox_write("second", slice_of("old"))).data;
    const char *words[] = {build_path("hipjit"),
                           "prewarm",
                           many_kernels(5),
                           "--arch=GFX1100",
                           "--arch=gfx942;gfx1100",
                           "--jobs=1",
                           "-o",
                           second,
                           NULL};
    process interrupted = process_start(words);
    wait_until(!strstr(HIPJIT("cache", "list").out, "modules 1,"));
    kill(interrupted.pid, SIGINT);
    failed(128 + SIGINT, process_finish(interrupted));
    cr_assert_str_eq(read_whole(second).data, old);

    cr_assert_null(strstr(succeeded(process_finish(process_start(words))), " 0 already stored"));
    cr_assert(slices_equal(read_whole(first), read_whole(second)));
    assert_contains(succeeded(process_finish(process_start(words))), " 0 compiled");
    cr_assert(slices_equal(read_whole(first), read_whole(second)));
}

Test(prewarm, check_names_what_a_pack_lacks) {
    require_recent_hiprtc();
    const char *pack = sandbox_path("pack"), *m = manifest_of("f32 -x\n" FILL);
    succeeded(HIPJIT("prewarm", m, "--arch", "gfx942", "-o", pack));
    slice before = read_whole(pack);
    succeeded(HIPJIT("prewarm", m, "--arch", "gfx942:sramecc+:xnack-", "-o", pack, "--check"));
    assert_contains(failed(1, HIPJIT("prewarm", m, "--arch", "gfx90a", "-o", pack, "--check")),
                    "m:2:1: 'fill' (source, gfx90a) is missing");

    manifest_of("f32 -x\n\nf32 x*3\n");
    succeeded(HIPJIT("prewarm", m, "--arch", "gfx942")); // the cache must not hide the gap
    setenv("HIPJIT_PACKS", pack, 1);
    const char *said = failed(1, HIPJIT("prewarm", m, "--arch", "gfx942", "--check"));
    assert_contains(said, "m:3:1: f32 'x*3' (dense, gfx942) is missing");
    assert_contains(said, "4 of the 8 variants");
    cr_assert(slices_equal(before, read_whole(pack)));
}

Test(prewarm, every_bad_line_is_shown_and_the_old_pack_stays) {
    const char *pack = sandbox_write("pack", slice_of("old")), *contents = "f32 x\n";
    for (int i = 0; i < 300; i++)
        contents = formatted("%sf32 x + oops\n", contents);
    const char *said = failed(2, HIPJIT("prewarm", manifest_of(contents), "-o", pack));
    for (int line = 2; line <= 301; line++)
        assert_contains(said, formatted("m:%d:9: ", line));
    cr_assert_str_eq(read_whole(pack).data, "old");
}

Test(prewarm, a_kernel_too_large_to_expand_is_named_by_its_line) {
    text contents = {0};
    text_add(&contents, "f32 -x\nf64 t = x; ");
    for (int i = 0; i < 5000; i++)
        text_add(&contents, "t=erfinv(t);");
    text_add(&contents, "t\nf16 -x\n");
    assert_contains(failed(2, HIPJIT("prewarm", manifest_of(contents.data))),
                    "m:2:1: the kernel grows past the limit");
    text_free(&contents);
}

Test(prewarm, a_failed_compile_leaves_the_old_pack) {
    require_recent_hiprtc();
    const char *pack = sandbox_write("pack", slice_of("old"));
    const char *m = manifest_of("source a \"oops\"\nf32 x\nsource b \"\\noops\"\n");
    const char *said = failed(1, HIPJIT("prewarm", m, "--arch", "gfx942", "-o", pack));
    const char *parts[] = {"m:1:1: ", "a.hip:1:1: error", "m:3:1: ", "b.hip:2:1: error"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(said, parts[i]);
    assert_contains(failed(1, HIPJIT("prewarm", m, "--arch", "gfx999", "-o", pack)), "gfx999");
    cr_assert_str_eq(read_whole(pack).data, "old");
}

Test(prewarm, bad_usage_is_refused_before_anything_is_compiled) {
    const char *m = manifest_of("f32 x\n");
    assert_contains(failed(2, HIPJIT("prewarm", m, "-o", m)), "would replace the manifest");
    assert_contains(failed(1, HIPJIT("prewarm", m, "-o", sandbox_path("no/p"))), "cannot write");
    assert_contains(failed(2, HIPJIT("prewarm", m, "-o", sandbox_path("tmp"))), "file's name");
    assert_contains(failed(2, HIPJIT("prewarm", m, "--arch", "mi300")), "unknown target");
    assert_contains(failed(2, HIPJIT("prewarm", m, "--arch", "")), "empty");
    assert_contains(failed(2, HIPJIT("prewarm", m, "--jobs", "0")), "--jobs");
    assert_contains(failed(1, HIPJIT("prewarm", sandbox_path("none"))), "cannot open");
    assert_contains(failed(2, HIPJIT("prewarm", "/dev/null", "-o", m)), "lists no kernel");
    assert_contains(failed(2, HIPJIT("prewarm", "/dev/null", "--check")), "lists no kernel");
    setenv("HIPJIT_COMPILE", "never", 1);
    assert_contains(failed(1, HIPJIT("prewarm", m)), "HIPJIT_COMPILE is never");
    cr_assert(access(sandbox_path("cache"), F_OK) != 0);
}

Test(prewarm, a_cache_that_keeps_nothing_is_an_error_unless_a_pack_is_written) {
    const char *m = manifest_of("f64 x\n");
    setenv("HIPJIT_CACHE_LIMIT", "1K", 1);
    assert_contains(failed(1, HIPJIT("prewarm", m)), "HIPJIT_CACHE_LIMIT");
    setenv("HIPJIT_CACHE_DIR", formatted("%s/below a file", m), 1);
    assert_contains(failed(1, HIPJIT("prewarm", m)), "the cache cannot be written");
    succeeded(HIPJIT("prewarm", m, "-o", sandbox_path("pack")));
}

static void keep_progress(const jit_progress *progress, void *kept) {
    *(jit_progress *)kept = *progress;
}

Test(prewarm, the_api_reports_progress_and_counts_compiles) {
    jit_progress last = {0};
    jit_prewarm_options options = {
        .manifest = manifest_of("f32,f64 x\n" FILL), .progress = keep_progress, .user = &last};
    assert_ok(jit_prewarm(&options));
    cr_assert(last.kernels == 3 && last.total == 8 && last.compiled == 8 && last.left_out == 1);
    assert_ok(jit_prepare(jit_unary("x", F64)));
    cr_assert(jit_count(NULL, JIT_COMPILES) == 8 && jit_count(NULL, JIT_CACHE_HITS) == 4);

    options.manifest = manifest_of("f32 y\nf32 z\n");
    assert_fails(jit_prewarm(&options), JIT_ERROR_KERNEL, "m:2:5: ");
    options.version = 1;
    assert_fails(jit_prewarm(&options), JIT_ERROR_ARGUMENT, "newer");
    assert_fails(jit_prewarm(NULL), JIT_ERROR_ARGUMENT, "no manifest");
}
