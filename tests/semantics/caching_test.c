// Which requests are one kernel, as counted in compiles.
#include "oracle/cases.h"
#include "support/sandbox.h"

TestSuite(caching, .init = sandbox_enter, .fini = sandbox_leave);

Test(caching, changing_a_scalar_never_compiles) {
    jit_kernel *kernel =
        kernel_of("f(x: i64; scale: f64, shift: i64) -> f64 { (x + shift)*scale }", 0);
    for (int i = -20; i <= 20; i++) {
        long double result = 0;
        run_values(kernel, (long double[]){3}, &result, 1,
                   (jit_scalar[]){jit_real(i * 0.25), jit_signed(7 * i)});
        cr_assert(result == (3 + 7 * i) * i * 0.25);
    }
    cr_assert(jit_count(NULL, JIT_COMPILES) == 1);
}

Test(caching, spellings_share_one_entry) {
    static const char *const spellings[] = {
        "x/(1+expf(-x))*alpha",
        " x / ( 1.0f + exp( -x ) ) /* SiLU */ * scalar // scaled\n",
        "t = exp(-x); unused = sin(t); x/(t + 1)*alpha;",
        "x*sigmoid(x)*alpha",
        "siluf(x)*alpha",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        kernel_of(spellings[i], F16);
    kernel_of("named(value: half; gain: f32) -> f16 { silu(value)*gain }", JIT_NO_DTYPE);
    cr_assert(jit_count(NULL, JIT_COMPILES) == 1);
}

Test(caching, the_two_zeros_do_not) {
    long double plus = 1, minus = 1;
    run_values(kernel_of("x*0.0", F32), (long double[]){1}, &plus, 1, NULL);
    run_values(kernel_of("x*-0.0", F32), (long double[]){1}, &minus, 1, NULL);
    cr_assert(is_same(plus, 0.0) && is_same(minus, -0.0));
    cr_assert(jit_count(NULL, JIT_COMPILES) == 2);
}
