// Manifests, packs and users' own source, through the daemon.
#include "harness.h"

#include "jit/context.h"
#include "supply/fetch.h"
#include "supply/user_source.h"

#include <stdlib.h>

TestSuite(prewarm, .init = sandbox_enter_cpu, .fini = sandbox_leave);

static const char *write_manifest(const char *lines) {
    return sandbox_write("kernels.txt", slice_of(lines));
}

Test(prewarm, it_serves_meanwhile_and_then_holds_every_variant) {
    gate_close();
    process daemon = SERVE("--prewarm", write_manifest("i32 x+1\ni32 x+2\n"));
    cr_assert_eq(metric("prewarm_left"), 8);
    gate_open();
    wait_until(metric("prewarm_left") == 0);
    setenv("HIPJIT_COMPILE", "never", 1);
    assert_ok(jit_prepare(jit_unary(adder(1), I32)));
    cr_assert(adds_rightly(NULL, 2));
    cr_assert_eq(metric("compiles"), 8);
    cr_assert_eq(metric("memory_hits"), 5);
    daemon_stop(daemon);
}

Test(prewarm, a_bad_manifest_stops_the_start_and_a_failed_compile_is_reported) {
    outcome o = HIPJIT("serve", "--prewarm", write_manifest("i32 x\ni32 x +\n"));
    cr_assert_eq(o.status, 2);
    assert_contains(o.err, "kernels.txt:2:");
    const char *path = write_manifest(formatted("i32 x\ni32 %s\n", adder(CRASHING)));
    assert_contains(HIPJIT("serve", "--prewarm", path, "--arch", "z80").err, "unknown target");
    assert_contains(HIPJIT("serve", "--arch", "cpu").err, "goes with --prewarm");
    process daemon = SERVE("--prewarm", path, "--arch", "cpu");
    wait_until(metric("prewarm_left") == 0);
    cr_assert_eq(metric("compiles"), 4);
    assert_contains(read_whole(daemon.err_path).data, "cannot prewarm line 2");
    daemon_stop(daemon);
}

Test(prewarm, stopping_does_not_wait_for_the_rest_of_the_manifest) {
    text lines = {0};
    for (int i = 0; i < 20; i++)
        text_format(&lines, "i32 %s\n", adder(i < 19 ? i : HANGING));
    gate_close();
    process daemon = SERVE("--prewarm", write_manifest(lines.data), "--workers", "1");
    text_free(&lines);
    compiling_worker();
    int idle = raw_connect(), stopper = raw_connect();
    raw_send(stopper, &(wire_request){WIRE_STOP});
    assert_hung_up(idle);
    gate_open();
    cr_assert_eq(raw_receive(stopper).verdict, WIRE_DONE);
    cr_assert_null(strstr(daemon_finish(daemon).err, "cannot prewarm"));
    daemon = SERVE(NULL);
    cr_assert(adds_rightly(NULL, 18));
    cr_assert_eq(metric("cache_hits"), 0);
    daemon_stop(daemon);
}

Test(prewarm, the_daemons_packs_serve_its_clients) {
    const char *pack = sandbox_path("kernels.pack");
    cr_assert_eq(HIPJIT("prewarm", write_manifest("i32 x+1\n"), "-o", pack).status, 0);
    setenv("HIPJIT_PACKS", pack, 1);
    process daemon = SERVE(NULL);
    unsetenv("HIPJIT_PACKS");
    setenv("HIPJIT_CACHE_DIR", sandbox_path("empty"), 1);
    cr_assert(adds_rightly(NULL, 1));
    cr_assert_eq(metric("pack_hits"), 1);
    cr_assert_eq(metric("compiles"), 0);
    daemon_stop(daemon);
}

// What jit_source does before it needs a GPU to load the code on.
static jit_status fetch_source(jit_context *c, const char *source, text *code) {
    text bytes = {0};
    target t;
    assert_ok(target_parse(slice_of("gfx90a"), &t));
    assert_ok(user_source_write(&(jit_source_code){.text = source, .entry = "fill"}, &bytes));
    jit_status status = fetch_code(
        &c->supply, &(code_request){REQUEST_SOURCE, text_slice(&bytes), .target = &t}, code);
    text_free(&bytes);
    return status;
}

Test(prewarm, a_users_source_of_some_megabytes_is_compiled_once) {
    require_recent_hiprtc();
    process daemon = SERVE(NULL);
    jit_context *c = jit_context_create(NULL);
    const char *source =
        formatted("extern \"C\" __global__ void fill(int *y) { *y = 1; } /*%3000000s*/", "");
    text code = {0};
    for (int i = 0; i < 2; i++)
        assert_ok(fetch_source(c, source, &code));
    cr_assert(memmem(code.data, code.size, "fill.kd", 7));
    cr_assert_eq(jit_count(c, JIT_DAEMON_HITS), 2);
    cr_assert_eq(metric("compiles"), 1);
    assert_fails(fetch_source(c, "extern \"C\" __global__ void fill() { oops; }", &code),
                 JIT_ERROR_COMPILE, "oops");

    wire_request rubbish = fetch_request("not what the library sends");
    rubbish.fetch.is_source = true;
    rubbish.fetch.target = "gfx90a";
    cr_assert_eq(raw_ask(&rubbish).verdict, WIRE_FAILED);
    text_free(&code);
    jit_context_destroy(c);
    daemon_stop(daemon);
}
