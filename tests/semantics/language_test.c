#include "oracle/cases.h"
#include "oracle/formats.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <float.h>
#include <math.h>

TestSuite(language, .init = sandbox_enter, .fini = sandbox_leave);

Test(language, operators_bind_as_in_c) {
    CHECK_CASES({"-x**2", F32, {3}, {-9}}, {"x**3**2", I32, {2}, {512}},
                {"2**-x", F32, {2}, {0.25}}, {"x - 2 - 3*4/2", F32, {1}, {-7}},
                {"x << 1 + 2 & 0xff | 1 ^ 3", I32, {37}, {42}},
                {"(x < 2) == 1 && !x || x % 4 > 2", I32, {7}, {1}},
                {"x < 0 ? 1 : x < 5 ? 2 : 3", F32, {4}, {2}}, {"~x & 7", U8, {2}, {5}},
                {"t = x*x; /* twice */ t = t*t; t + 0x1.8p1 // done", F32, {2}, {19}});
}

Test(language, literals_take_the_type_of_their_context) {
    CHECK_CASES({"1/2*x", F32, {3}, {1.5}}, {"1/2*x", I32, {3}, {0}},
                {"sqr(1/2)*x", F32, {3}, {0.75}}, {"x*0.1", F32, {9}, {9 * 0.1F}},
                {"x*0.1", F64, {3}, {3 * 0.1}}, {"x*0.1f", F64, {3}, {3 * 0.1}},
                {"(x > 0 ? 1 : 3)/2", F32, {1}, {0.5}}, {"x*(1 << 40)", F32, {1}, {0x1p40}},
                {"x + 9007199254740993", I64, {2}, {9007199254740995}},
                {"x < 5000000000", I32, {2000000000}, {1}}, {"x*1.0", I32, {16777217}, {16777217}},
                {"expf(x)", F64, {1}, {M_El}, 1}, {"x*M_SQRT1_2 + pi", F64, {0}, {M_PI}},
                {"x + nanf(\"\")", F16, {1}, {NAN}},
                {"f(e: f32; pi: f32) -> f32 { e*pi }", 0, {2, 3}, {6}});
}

Test(language, narrow_floats_round_once) {
    CHECK_CASES({"x*x/x", F16, {60000}, {60000}}, {"(x + 2048) - 2048", F16, {1}, {1}},
                {"(f16)(x + 2048) - 2048", F16, {1}, {0}}, {"x*0.5", F32, {FLT_MIN}, {FLT_MIN / 2}},
                {"f(a: f32, b: f32, c: f32) -> (f32, f32) { a*b + c, fma(a, b, c) }",
                 0,
                 {1 + 0x1p-13, 1 - 0x1p-13, -1},
                 {0, -0x1p-26}},
                {"x*2", F8E4M3, {448}, {448}}, {"x*1", F8E5M2, {INFINITY}, {57344}},
                {"-x", F8E4M3FNUZ, {0}, {0}}, {"x + 0", F32, {-0.0}, {0}},
                {"x - 0", F32, {-0.0}, {-0.0}});
}

// These take the reciprocal's product, and mend it.
Test(language, f16_over_a_literal_is_rounded_as_a_division) {
    enum { COUNT = 1 << 16 };
    static const float divisors[] = {3,     -6,    1.37F, 50, 0x1.fffffep0F, 0x1.000002p-60F,
                                     1e18F, 1e-30F};
    static uint16_t halves[COUNT];
    static float got[COUNT];
    size_t count = size_cap(COUNT);
    for (size_t i = 0; i < count; i++)
        halves[i] = (uint16_t)(i * 1021);
    for (const float *b = divisors; b < divisors + COUNT_OF(divisors); b++) {
        jit_kernel *k = jit_define(formatted("f(x: f16) -> f32 { x / %a }", *b));
        assert_made(k);
        run_dense(NULL, k, (const void *[]){halves}, (void *[]){got}, count, NULL);
        for (size_t i = 0; i < count; i++) {
            float a = (float)format_decode(format_of(JIT_F16), halves[i]), exact = a / *b;
            if (isnan(a) ? !isnan(got[i]) : got[i] != exact || !signbit(got[i]) != !signbit(exact))
                cr_assert_fail("%a / %a gave %a", a, *b, got[i]);
        }
    }
}

// Short forms serve narrow outputs, but must not spoil the differences that people write.
Test(language, narrow_differences_keep_their_digits) {
    CHECK_CASES(
        {"1 - cos(x)", F16, {0}, {0}, 2}, {"sqrt(1 - sqr(cos(x)))", F16, {0}, {0}},
        {"0.5*x*(1 + erf(x*M_SQRT1_2))", F16, {-3.5}, {-8.14201777e-4}, 1},
        {"0.5*x*(1 + tanh(0.7978845608*(x + 0.044715*x**3)))", F16, {-3}, {-3.63739208e-3}, 1},
        {"floor(log2(x))", F16, {8}, {3}}, {"exp(x) - 1", F16, {0}, {0}});
}

Test(language, types_mix) {
    CHECK_CASES(
        {"f(a: i8, b: f16) -> f32 { a/b }", 0, {3, 2}, {1.5}},
        {"f(a: u8, b: u8) -> i32 { a*b - 70000 }", 0, {255, 255}, {-4975}},
        {"f(a: i32, b: u32) -> (bool, i64) { a < b, a + b }", 0, {-1, 1}, {0, 0}},
        {"f(a: i32, b: i64) -> i64 { a*b }", 0, {-65536, 65536}, {-0x1p32}},
        {"f(a: f32, b: f64) -> f64 { a + b }", 0, {1, 0x1p-40}, {1 + 0x1p-40}},
        {"f(m: bool, a: bf16) -> bf16 { m ? a : -inf }", 0, {0, 1}, {-INFINITY}},
        {"f(a: f32) -> (i32, i32) { a, (int)a }", 0, {-2.75}, {-3, -2}},
        {"f(a: f32; scale: f32, zero: i32) -> u8 { a/scale + zero }", 0, {90, 0.5, 128}, {255}},
        {"f(gate: bf16, up: bf16; limit: f32) -> f8e4m3 { silu(min(gate, limit)) * up }",
         0,
         {100, 3, 7},
         {20}});
}

#define PAIR(call, second) "f(x: f32, y: f32) -> (f32, " second ") { " call " }", 0

Test(language, some_ops_give_two_results) {
    CHECK_CASES(
        {PAIR("sincos(x)", "f32"), {1}, {0.8414709848078965, 0.5403023058681398}, 4},
        {PAIR("sincospi(x)", "f32"), {1.5}, {-1, 0}}, {PAIR("frexp(x)", "i32"), {-24}, {-0.75, 5}},
        {PAIR("frexp(x)", "i32"), {0x1p-149}, {0.5, -148}},
        {PAIR("frexp(x)", "i32"), {-0.0}, {-0.0, 0}},
        {PAIR("frexp(x)", "i32"), {INFINITY}, {INFINITY, 0}},
        {PAIR("modf(x)", "f32"), {-2.25}, {-0.25, -2}}, {PAIR("modf(x)", "f32"), {-2}, {-0.0, -2}},
        {PAIR("modf(x)", "f32"), {INFINITY}, {0, INFINITY}},
        {PAIR("remquo(x, y)", "i32"), {29, 3}, {-1, 2}},
        {PAIR("remquo(x, y)", "i32"), {-7, 2}, {1, -4}},
        {PAIR("remquo(x, y)", "i32"), {1e9, 7}, {-1, 7}},
        {PAIR("m, n = frexp(x); (a, b) = (n, m); b, a + 1", "i32"), {8}, {0.5, 5}});
}

#define PREDICATES                                                                                 \
    "f(x: f16) -> (bool, bool, bool, bool) { isnan(x), isinf(x), isfinite(x), signbit(x) }", 0
#define TO_INTEGERS "f(x: f64) -> (i64, i64, i32) { lrint(x), llround(x), ilogb(x) }", 0

Test(language, some_ops_give_integers) {
    CHECK_CASES({PREDICATES, {NAN}, {1, 0, 0, 0}}, {PREDICATES, {-INFINITY}, {0, 1, 0, 1}},
                {PREDICATES, {-0.0}, {0, 0, 1, 1}}, {TO_INTEGERS, {-2.5}, {-2, -3, 1}},
                {TO_INTEGERS, {0x1p-1074}, {0, 0, -1074}}, {TO_INTEGERS, {0}, {0, 0, INT32_MIN}},
                {TO_INTEGERS, {NAN}, {0, 0, INT32_MIN}},
                {TO_INTEGERS, {INFINITY}, {INT64_MAX, INT64_MAX, INT32_MAX}});
}

Test(language, some_ops_take_integers) {
    CHECK_CASES({"nextafter(x, 2)", F32, {1}, {1 + FLT_EPSILON}},
                {"nextafter(x, -1)", F64, {0}, {-0x1p-1074}},
                {"f(x: f32, n: i64) -> f32 { scalbln(x, n) }", 0, {1, 0x1p32}, {INFINITY}},
                {"f(x: f32, n: i64) -> f32 { scalbln(x, n) }", 0, {0x1p-149, 276}, {0x1p127}},
                {"jn(alpha, x)", F64, {-3, -3}, {0.30906272225525164362L}, 4},
                {"jn(alpha, x)", F64, {2, 0}, {0.22389077914123566805L}, 4},
                {"jn(alpha, x)", F64, {2, 2e9}, {0}},
                {"yn(alpha, x)", F64, {1, -1}, {0.78121282130028871655L}, 4},
                {"yn(alpha, x)", F64, {1, 2e9}, {-INFINITY}});
}

// In f32 these promise no bound; 64 ULP only tells one function from another.
Test(language, fast_ops_are_near_their_namesakes) {
#define FAST(type, ulps)                                                                           \
    {"f(x: " type ") -> (" type "," type "," type "," type                                         \
     ") { __expf(x), __logf(x), __log2f(x), __log10f(x) }",                                        \
     0,                                                                                            \
     {2},                                                                                          \
     {7.389056098930650227L, M_LN2l, 1, 0.301029995663981195L},                                    \
     ulps},                                                                                        \
        {"f(x: " type ") -> (" type "," type "," type "," type                                     \
         ") { s, c = __sincosf(x); s, c, __tanf(x), __powf(2*x, 1.5) }",                           \
         0,                                                                                        \
         {1},                                                                                      \
         {0.841470984807896507L, 0.540302305868139717L, 1.557407724654902231L, 2 * M_SQRT2l},      \
         ulps},                                                                                    \
        {"f(x: " type ") -> (" type "," type "," type                                              \
         ") { __fdividef(1, x), __fsqrt_rn(x), __frsqrt_rn(x) }",                                  \
         0,                                                                                        \
         {2},                                                                                      \
         {0.5, M_SQRT2l, M_SQRT1_2l},                                                              \
         ulps}
    CHECK_CASES(FAST("f32", 64), FAST("f64", 4));
}
