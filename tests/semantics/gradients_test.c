#include "oracle/cases.h"
#include "support/sandbox.h"

#include <math.h>

TestSuite(gradients, .init = sandbox_enter, .fini = sandbox_leave);

#define TWO(body) "backward f(a: f32, b: f32) -> f32 { " body " }", 0

Test(gradients, kinks_follow_pytorch_and_onednn) {
    CHECK_CASES(
        {"backward relu(x)", F32, {3, 0}, {0}}, {"backward abs(x)", F32, {3, 0}, {0}},
        {"backward leaky_relu(x, 0.25)", F32, {3, 0}, {0.75}},
        {"backward elu(x, 0.5)", F32, {3, 0}, {1.5}}, {"backward clamp(x, 0, 1)", F32, {3, 0}, {3}},
        {"backward clip(x, 0, 1)", F32, {3, 0}, {0}}, {"backward clip(x, 0, 1)", F32, {3, 1}, {3}},
        {"backward clip_v2(x, 0, 1)", F32, {3, 1}, {0}}, {"backward relu6(x)", F32, {3, 6}, {0}},
        {"backward bounded_relu(x, 6)", F32, {3, 6}, {3}},
        {"backward hardswish(x)", F64, {3, -3}, {0}}, {"backward hardswish(x)", F64, {3, 3}, {3}},
        {"backward hardsigmoid(x)", F32, {3, 3}, {0}},
        {"backward hardsigmoid(x)", F32, {6, 0x1.7ffffcp1}, {1}},
        {TWO("max(a, b)"), {3, 1, 1}, {1.5, 1.5}}, {TWO("fmin(a, b)"), {3, 1, NAN}, {3, 0}},
        {TWO("pow(a, b)"), {3, 0, 0}, {0, 0}}, {TWO("pow(a, b)"), {3, 0, 1}, {3, 0}},
        {TWO("hypot(a, b)"), {3, 0, 0}, {0, 0}});
}

Test(gradients, zero_wins_over_infinity_and_nan) {
    CHECK_CASES(
        {"backward sqrt(x)", F32, {0, 0}, {0}}, {"backward sqrt(relu(x))", F32, {1, -1}, {0}},
        {"backward x > 0 ? log(x) : x", F16, {2, 0}, {2}},
        {"backward x < 9 ? exp(x) : 2*x", F32, {2, 1000}, {4}},
        {"backward x < 9 ? exp(x) : 2*x", F64, {2, 1e9}, {4}},
        {"backward x < 0 ? x : pow(x, 0.5)/x", F32, {2, -1}, {2}},
        {"backward x*alpha", F32, {0, 1, INFINITY}, {0}},
        {"backward exp(x)*1e38", F32, {1, -1000}, {0}}, {"backward tanh(x)", F32, {NAN, 1}, {NAN}});
}

Test(gradients, every_float_input_gets_one) {
    CHECK_CASES(
        {"backward f(a: f32, n: i32, b: f16; s: f32) -> f32 { a*b*n*s }",
         0,
         {2, 3, 5, 7, 0.5},
         {35, 15}},
        {"backward f(a: f32, b: f32) -> (f32, i32, f64) { a*b, a, a - b }",
         0,
         {2, 10, 3, 5},
         {20, -4}},
        {TWO("a*a"), {2, 3, 5}, {12, 0}}, {TWO("(i32)a*b"), {2, 3.5, 5}, {0, 6}},
        {TWO("(f16)a*b"), {2, 3, 5}, {10, 6}},
        {TWO("m, n = frexp(a); f, i = modf(b); m + f"), {2, 24, -3}, {0.0625, 2}},
        {"backward x*x", F8E4M3, {1024, 448}, {917504}},
        {"value_and_grad f(a: f32, b: f32) -> f32 { a/b }", 0, {2, 3, 4}, {0.75, 0.5, -0.375}});
}

Test(gradients, a_log_passes_over_a_value_that_leaves_the_range) {
    CHECK_CASES(
        {"backward log(sigmoid(x))", F32, {1, -100}, {1}},
        {"value_and_grad log(1/(1 + exp(-x)))", F32, {1, -200}, {-200, 1}},
        {"value_and_grad log(1 - sigmoid(x))", BF16, {1, 200}, {-200, -1}},
        {"backward log1p(-sigmoid(x))", F32, {1, 200}, {-1}},
        {"backward log2(sigmoid(x))", F64, {1, -2000}, {M_LOG2El}, 2},
        {"backward log(exp(x))", F32, {3, -100}, {3}},
        {"backward log10(exp10(x))", F32, {3, 100}, {3}, 2},
        {"backward log2(exp2(x))", F32, {3, -140}, {3}, 2},
        {"backward log(expm1(x))", F32, {3, 100}, {3}},
        {"backward log(expm1(x))", F64, {1, M_LN2l}, {2}, 4},
        {"backward log(cosh(x))", F32, {3, -100}, {-3}},
        {"backward log(sinh(x))", F32, {3, 100}, {3}},
        {"backward log(softplus(x))", F32, {3, -200}, {3}},
        {"backward log(softplus(x))", F64, {1, 0}, {0.5L / M_LN2l}, 4},
        {"backward f(x: f32, a: f32) -> f32 { log(softplus(x, a)) }", 0, {1, -100, 2}, {2, -100.5}},
        {"backward log(erfc(x))", F32, {1, 20}, {-40.04987577}, 8},
        {"backward log(normcdf(x))", F32, {1, -20}, {20.04975307}, 8},
        {"backward log(normcdf(x))", F32, {1, 0}, {0.7978845608}, 4});
}

#define THREE "f(a: f32, n: i32, b: f32, c: f32) -> f32 { a*b*b*n + nextafter(c, c) }", 0

Test(gradients, only_the_named_ones_are_given_in_that_order) {
    CHECK_CASES({"backward[b] " THREE, {2, 3, 5, 7, 1}, {420}},
                {"backward[b, 0] " THREE, {2, 3, 5, 7, 1}, {420, 490}},
                {"value_and_grad[a] " THREE, {2, 3, 5, 7, 1}, {736, 490}},
                {"backward[x] backward[x] x**3", F32, {2, 3, 5}, {180}},
                {"backward[dy] backward x**3", F32, {2, 3, 5}, {150}});
}

// (ddx, dy, x) -> (ddx * f'(x), ddx * dy * f''(x))
#define AT_ZERO(text, first, second)                                                               \
    {"backward backward " text, F64, {3, 2, 0}, {3 * (first), 6 * (second)}, 8}, {                 \
        "backward backward " text, F16, {3, 2, 0}, {3 * (first), 6 * (second)}, 1                  \
    }

Test(gradients, second_derivatives_are_right_at_zero) {
    const long double root_two_over_pi = 0.797884560802865355880L;
    const kernel_case cases[] = {
        AT_ZERO("silu(x)", 0.5, 0.5),
        AT_ZERO("gelu(x)", 0.5, root_two_over_pi),
        AT_ZERO("gelu_tanh(x)", 0.5, root_two_over_pi),
        AT_ZERO("mish(x)", 0.6L, 0.64L),
        AT_ZERO("softplus(x)", 0.5, 0.25),
        AT_ZERO("sigmoid(x)", 0.25, 0),
        AT_ZERO("exp(x)", 1, 1),
        AT_ZERO("cosh(x)", 0, 1),
        AT_ZERO("j0(x)", 0, -0.5),
        AT_ZERO("cyl_bessel_i0(x)", 0, 0.5),
        {"backward backward pow(x, alpha)", F32, {3, 2, 0, 2}, {0, 12}, 1},
        {"backward backward backward tanh(x)", F64, {0, 1, 1, 1, 0}, {0, 0, -2}, 8}};
    check_cases(cases, COUNT_OF(cases));
}

Test(gradients, the_saved_output_can_give_them) {
    CHECK_CASES({"backward_from_output relu(x)", F16, {2, 3}, {2}},
                {"backward_from_output leaky_relu(x, alpha)", F32, {2, -3, 0.25}, {0.5}},
                {"backward_from_output leaky_relu(x, alpha)", F32, {2, 3, -0.25}, {NAN}},
                {"backward_from_output elu(x, -1)", F32, {2, 0.5}, {NAN}},
                {"backward_from_output tanh(x)", F32, {2, 0.5}, {1.5}},
                {"backward_from_output elu(x, alpha)", F32, {2, -0.5, 2}, {3}},
                {"backward_from_output sqrt(x)", F64, {2, 4}, {0.25}},
                {"backward_from_output 1/(1 + exp(-x))", BF16, {2, 0.25}, {0.375}},
                {"backward_from_output exp(x)", F32, {2, 3}, {6}},
                {"backward_from_output clip_v2(x, alpha, beta)", F32, {2, 1, -1, 1}, {0}});
}

Test(gradients, the_api_gives_the_same_kernels_as_the_words) {
    jit_kernel *tanh = kernel_of("tanh(x)", F8E5M2);
    cr_assert(jit_backward(tanh) == kernel_of("backward tanh(x)", F8E5M2));
    cr_assert(jit_value_and_grad(tanh) == kernel_of("value_and_grad tanh(x)", F8E5M2));
    cr_assert(jit_backward_from_output(tanh) == kernel_of("backward_from_output tanh(x)", F8E5M2));
    const jit_signature *s = jit_signature_of(jit_backward(tanh));
    cr_assert(s->inputs[0].dtype == BF16 && s->inputs[1].dtype == F8E5M2 &&
              s->outputs[0].dtype == BF16);
}
