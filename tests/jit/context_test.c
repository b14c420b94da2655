#include "support/kernels.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

TestSuite(context, .init = sandbox_enter_cpu, .fini = sandbox_leave);

Test(context, kernels_are_interned_by_meaning) {
    jit_kernel *k = jit_unary("x/(1+expf(-x))", F16);
    assert_made(k);
    cr_assert(jit_unary("x/(1+expf(-x))", F16) == k &&
              jit_unary(" x / (1 + exp(-x)) // SiLU", F16) == k);
    cr_assert(jit_backward(k) == jit_backward(k) && jit_unary("x/(1+expf(-x))", BF16) != k);
    jit_kernel *named = jit_define("act(gate: f16) -> f16 { silu(gate) }");
    cr_assert_str_eq(jit_signature_of(named)->inputs[0].name, "gate");
    cr_assert(jit_count(NULL, JIT_COMPILES) == 3, "other names need no other code");
}

Test(context, a_bad_expression_gets_a_caret_and_a_cause) {
    cr_assert(!jit_backward(jit_unary("x/(1+expp(-x))", F16)) &&
              jit_last_status() == JIT_ERROR_KERNEL);
    cr_assert_str_eq(jit_last_error(), "kernel:1:6: unknown function 'expp'; did you mean 'exp'?\n"
                                       "  x/(1+expp(-x))\n"
                                       "       ^");
    cr_assert(!jit_unary(NULL, F16) && !jit_unary("x", (jit_dtype)99) &&
              jit_last_status() == JIT_ERROR_ARGUMENT);
    assert_made(jit_unary("x", F16));
}

Test(context, options_come_before_the_environment) {
    setenv("HIPJIT_COMPILE", " Never ", 1);
    cr_assert(!jit_unary("x*x", F32) && jit_last_status() == JIT_ERROR_NOT_CACHED);
    assert_contains(jit_last_error(), "f32 'x*x'");
    jit_context *c = jit_context_create(&(jit_options){.compile = "auto"});
    assert_made(jit_unary_in(c, "x*x", F32));
    jit_context_destroy(c);
    assert_made(jit_unary("x*x", F32));

    cr_assert(!jit_context_create(&(jit_options){.compile = "sometimes"}));
    assert_contains(jit_last_error(), "HIPJIT_COMPILE is 'sometimes'");
    cr_assert(!jit_context_create(&(jit_options){.device = "tpu"}) &&
              !jit_context_create(&(jit_options){.version = 7}));
}

Test(context, the_hosts_rounding_mode_neither_matters_nor_changes) {
    jit_kernel *k = jit_unary("x + 1", F32);
    assert_made(k);
    float in = 0x1p-30F, out = 0;
    fesetround(FE_UPWARD);
    assert_ok(jit_apply(k, &out, &in, 1, NULL));
    cr_assert(out == 1 && fegetround() == FE_UPWARD);
}

Test(context, many_cpu_modules_stay_apart) {
    for (int round = 0; round < 3; round++) {
        jit_context *c = jit_context_create(NULL);
        for (int32_t i = 0; i < 4; i++) {
            int32_t in = 100, out = 0;
            assert_ok(jit_apply(jit_unary_in(c, formatted("x + %d", (i + round) % 4), I32), &out,
                                &in, 1, NULL));
            cr_assert(out == 100 + (i + round) % 4);
        }
        jit_context_destroy(c);
    }
}

Test(context, the_shared_library_exports_only_its_api_and_needs_no_vendor_library) {
    outcome symbols =
        RUN("nm", "-D", "--defined-only", "--format=just-symbols", build_path("libhipjit.so"));
    assert_contains(symbols.out, "jit_unary\n");
    for (slice rest = slice_of(symbols.out), name; slice_next(&rest, '\n', &name);)
        cr_expect(strncmp(name.data, "jit_", 4) == 0, "%.*s is exported", SLICE_ARGS(name));
    const char *needed = RUN("readelf", "-d", build_path("libhipjit.so")).out;
    assert_contains(needed, "libsqlite3");
    cr_assert(!strstr(needed, "libuv") && !strstr(needed, "hip64") && !strstr(needed, "hiprtc") &&
              !strstr(needed, "cuda"));
}
