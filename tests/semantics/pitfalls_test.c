// Values that other libraries have got wrong.
#include "oracle/cases.h"
#include "support/kernels.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

TestSuite(pitfalls, .init = sandbox_enter, .fini = sandbox_leave);

Test(pitfalls, functions_are_the_ones_named) {
    CHECK_CASES({"tan(x)", F32, {1}, {1.5574077246549023}, 4},
                {"atan2(x, 2)", F32, {1}, {0.4636476090008061}, 4});
}

Test(pitfalls, tails_keep_their_digits) {
    CHECK_CASES({"x/(1+expf(-x))", F16, {-12}, {-7.3730095e-5}, 1},
                {"x/(1+expf(-x))", F64, {1}, {0.7310585786300049}},
                {"gelu(x)", F32, {-5}, {-1.4332578593959695e-6}, 4},
                {"gelu_tanh(x)", F32, {-5}, {-2.291796196629506e-7}, 4},
                {"elu(x)", F32, {-1e-8}, {-1e-8}}, {"softplus(x)", F32, {100}, {100}},
                {"softplus(x)", F32, {-20}, {2.061153620314381e-9}, 4},
                {"backward sigmoid(x)", F32, {1, 17}, {4.139937375994321e-8}, 4});
}

#define LIMITS(text, type)                                                                         \
    {text, type, {-INFINITY}, {-0.0}}, {                                                           \
        text, type, {INFINITY}, {                                                                  \
            INFINITY                                                                               \
        }                                                                                          \
    }
#define LIMITS_IN_EACH(text)                                                                       \
    LIMITS(text, F16), LIMITS(text, BF16), LIMITS(text, F32), LIMITS(text, F64)

Test(pitfalls, activations_take_their_limits) {
    CHECK_CASES(LIMITS_IN_EACH("silu(x)"), LIMITS_IN_EACH("gelu(x)"), LIMITS_IN_EACH("mish(x)"),
                LIMITS("x/(1+exp(-1.702*x))", F32),
                {"leaky_relu(x, alpha)", F32, {-INFINITY, 0}, {0}},
                {"swish(x, alpha)", F32, {INFINITY, 0}, {INFINITY}},
                {"linear(x, alpha, 2)", F32, {INFINITY, 0}, {2}});
}

static void check_gradient_is_finite(const char *text, jit_dtype type) {
    static long double inputs[2 << 16], gradients[1 << 16];
    size_t count = size_cap(1 << 16);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = 1;
        inputs[count + i] = value_of(type, (i << 16) / count);
    }
    run_values(jit_backward(kernel_of(text, type)), inputs, gradients, count, NULL);
    for (size_t i = 0; i < count; i++)
        if (isfinite(inputs[count + i]) && !isfinite(gradients[i]))
            cr_assert_fail("%s at %Lg: %Lg", text, inputs[count + i], gradients[i]);
}

Test(pitfalls, gradients_are_finite_on_every_finite_input) {
    check_gradient_is_finite("x/(1+expf(-x))", F16);
    check_gradient_is_finite("gelu_tanh(x)", BF16);
    check_gradient_is_finite("x*tanh(log1p(exp(x)))", BF16);
}

Test(pitfalls, gradients_follow_the_chain_rule) {
    CHECK_CASES({"backward_from_output sigmoid(x)", F32, {2, 0.25}, {0.375}},
                {"backward x > 0 ? sqrt(x) : 0", F32, {1, -1}, {0}});
}

Test(pitfalls, nan_is_passed_on) {
    CHECK_CASES({"relu(x)", F32, {NAN}, {NAN}}, {"sigmoid(x)", F32, {NAN}, {NAN}},
                {"clamp(x, 0, 1)", F32, {NAN}, {NAN}}, {"max(1, x)", F32, {NAN}, {NAN}},
                {"relu(x)", F16, {NAN}, {NAN}}, {"sigmoid(x)", F16, {NAN}, {NAN}});
}

Test(pitfalls, scalars_are_not_narrowed) {
    CHECK_CASES({"pow(x, alpha)", BF16, {-1, 257}, {-1}}, {"x*alpha", F16, {-1, 0}, {-0.0}},
                {"x*alpha", F16, {0x1p-14, 0x1p20}, {64}});
}

Test(pitfalls, bf16_rounds_to_even_and_keeps_nan) {
    const uint32_t in[] = {0x3F808000, 0x3F818000, 0x7F800001};
    uint16_t out[COUNT_OF(in)];
    run_dense(NULL, jit_define("f(x: f32) -> bf16 { x }"), (const void *[]){in}, (void *[]){out},
              COUNT_OF(in), NULL);
    cr_assert(out[0] == 0x3F80 && out[1] == 0x3F82 && isnan(value_of(BF16, out[2])), "%x %x %x",
              out[0], out[1], out[2]);
}

Test(pitfalls, integers_do_not_pass_through_f32) {
    CHECK_CASES({"min(x, 16777219)", I32, {16777217}, {16777217}}, {"x*0.5", I32, {10}, {5}},
                {"clz(x)", U32, {0}, {32}}, {"div_floor(x, 2)", I32, {-7}, {-4}});
}

#define BACK_FROM(type)                                                                            \
    "f(x: " type ") -> (" type ", " type ", " type ", " type ") { (i8)x, (i16)x + 0, (i32)x, "     \
    "(u8)x + lrint(x) }",                                                                          \
        0

Test(pitfalls, integers_have_no_negative_zero) {
    CHECK_CASES({"1/(f32)(i8)x", F32, {-0.5}, {INFINITY}}, {"(i32)x", F16, {-0.5}, {0}},
                {"(i64)x", F64, {-0.0}, {0}}, {"(i8)x", F32, {-2.5}, {-2}},
                {BACK_FROM("f32"), {-0.25}, {0, 0, 0, 0}},
                {BACK_FROM("f64"), {-0.25}, {0, 0, 0, 0}});
}

Test(pitfalls, a_decimal_comma_in_the_host_changes_nothing) {
    RUN("sh", "-c", "localedef -i de_DE -f ISO-8859-1 \"$0\"", sandbox_path("comma"));
    setenv("LOCPATH", sandbox_path(""), 1);
    require_installed(setlocale(LC_NUMERIC, "comma") != NULL, "the sources of glibc's locales");
    cr_assert_str_eq(formatted("%.1f", 0.5), "0,5");
    CHECK_CASES({"x*0.5", F32, {3}, {1.5}}, {"gelu(x)", F64, {1}, {0.8413447460685429}, 4});
}
