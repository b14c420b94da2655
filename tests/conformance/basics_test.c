// The main job, on whichever device HIPJIT_DEVICE names.
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>
#include <mpfr.h>

TestSuite(basics, .init = sandbox_enter, .fini = sandbox_leave);

static double f16_value(unsigned bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double magnitude = exponent == 31
                           ? (fraction ? NAN : INFINITY)
                           : ldexp(fraction + (exponent ? 1024 : 0), MAX(exponent, 1) - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

static double exact_silu(double x) {
    if (isinf(x))
        return x > 0 ? x : -0.0;
    MPFR_DECL_INIT(value, 128);
    mpfr_set_d(value, -x, MPFR_RNDN);
    mpfr_exp(value, value, MPFR_RNDN);
    mpfr_add_ui(value, value, 1, MPFR_RNDN);
    mpfr_d_div(value, x, value, MPFR_RNDN);
    return mpfr_get_d(value, MPFR_RNDN);
}

Test(basics, every_f16_input_of_silu_is_within_one_ulp) {
    enum { COUNT = 1 << 16 };
    static uint16_t in[COUNT], out[COUNT];
    for (unsigned i = 0; i < COUNT; i++)
        in[i] = (uint16_t)i;
    jit_kernel *silu = jit_unary("x/(1+expf(-x))", F16);
    assert_made(silu);
    uint16_t *memory = jit_alloc(sizeof in + sizeof out);
    assert_ok(jit_copy(memory, in, sizeof in));
    assert_ok(jit_apply(silu, memory + COUNT, memory, COUNT, NULL));
    assert_ok(jit_copy(out, memory + COUNT, sizeof out));
    assert_ok(jit_free(memory));

    unsigned right = 0;
    for (; right < COUNT; right++) {
        double exact = exact_silu(f16_value(right)), got = f16_value(out[right]);
        double ulp = ldexp(1, MAX(ilogb(exact), -14) - 10);
        bool near = got == exact || (isfinite(exact) && fabs(got - exact) <= ulp);
        if (isnan(exact) ? !isnan(got) : !near || !signbit(got) != !signbit(exact))
            break;
    }
    mpfr_free_cache();
    cr_assert(right == COUNT, "silu(%g) gave %g", f16_value(right), f16_value(out[right % COUNT]));
}

Test(basics, a_second_context_runs_what_the_first_compiled) {
    const double in[] = {-3, 0.5, 8};
    for (int round = 0; round < 2; round++) {
        jit_context *context = jit_context_create(NULL);
        double out[3];
        run_dense(context, jit_unary_in(context, "x*x - 1", F64), (const void *[]){in},
                  (void *[]){out}, 3, NULL);
        cr_assert(out[0] == 8 && out[1] == -0.75 && out[2] == 63);
        cr_assert(jit_count(context, JIT_COMPILES) == (round == 0));
        cr_assert(jit_count(context, JIT_CACHE_HITS) == (round == 1));
        jit_context_destroy(context);
    }
}

Test(basics, no_shape_or_layout_compiles_after_prepare) {
    jit_kernel *k = jit_unary("sin(x)*cos(x)*tanh(x)", F8E5M2);
    assert_ok(jit_prepare(k));
    uint64_t compiles = jit_count(NULL, JIT_COMPILES), seed = 3;
    cr_assert(compiles == 5, "each variant is compiled once");
    int64_t side = (int64_t)sqrt((double)size_cap(600 * 600));
    size_t bytes = 2 * (size_t)(side * side);
    char *in = jit_alloc(bytes), *out = jit_alloc(bytes);
    for (int round = 0; round < 40; round++) {
        int64_t shape[] = {random_between(&seed, 1, side), random_between(&seed, 1, side)};
        const int64_t strides[][2] = {
            {shape[1], 1}, {2 * shape[1], 1}, {1, shape[0]}, {2 * shape[1], 2}};
        assert_ok(jit_launch(
            k, &(jit_call){.inputs = &(jit_tensor){in, F8E5M2, 2, shape, strides[round % 4]},
                           .input_count = 1,
                           .outputs = &(jit_tensor){out, F8E5M2, 2, shape, NULL},
                           .output_count = 1}));
    }
    assert_ok(jit_sync(NULL));
    cr_assert(jit_count(NULL, JIT_COMPILES) == compiles);
    assert_ok(jit_free(in));
    assert_ok(jit_free(out));
}

// Each launch reads from the far end of what the one before it has only just written.
Test(basics, a_launch_sees_all_of_the_one_before_it) {
    enum { LAUNCHES = 200 };
    int64_t count = (int64_t)size_cap(1 << 20);
    size_t bytes = (size_t)count * sizeof(int32_t);
    jit_kernel *k = jit_unary("x + 1", I32);
    int32_t *values = calloc(1, bytes), *sides[] = {jit_alloc(bytes), jit_alloc(bytes)};
    assert_made(k);
    cr_assert(values && sides[0] && sides[1]);
    assert_ok(jit_copy(sides[0], values, bytes));
    for (int i = 0; i < LAUNCHES; i++) {
        jit_tensor in = {sides[i % 2] + count - 1, I32, 1, &count, (int64_t[]){-1}};
        jit_tensor out = {sides[1 - i % 2], I32, 1, &count, NULL};
        assert_ok(jit_launch(
            k, &(jit_call){.inputs = &in, .input_count = 1, .outputs = &out, .output_count = 1}));
    }
    assert_ok(jit_copy(values, sides[LAUNCHES % 2], bytes));
    int64_t right = 0;
    while (right < count && values[right] == LAUNCHES)
        right++;
    cr_assert_eq(right, count);
    free(values);
    assert_ok(jit_free(sides[0]) ?: jit_free(sides[1]));
}
