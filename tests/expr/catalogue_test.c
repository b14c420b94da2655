#include "expr/ops.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <string.h>

TestSuite(catalogue, .init = sandbox_enter_cpu, .fini = sandbox_leave);

Test(catalogue, has_every_promised_name) {
    const char *promised =
        "copy abs fabs neg sign sqr square recip rcp min max clamp clip fmin fmax fdim copysign "
        "fma fdividef fmod remainder nextafter ldexp scalbn scalbln ilogb logb step lerp where "
        "floor ceil trunc round rint nearbyint lrint llrint lround llround sqrt rsqrt cbrt rcbrt "
        "pow hypot rhypot norm3d norm4d rnorm3d rnorm4d exp exp2 exp10 expm1 log log2 log10 log1p "
        "sin cos tan sinpi cospi asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc "
        "erfcx erfinv erfcinv normcdf normcdfinv tgamma lgamma j0 j1 jn y0 y1 yn cyl_bessel_i0 "
        "cyl_bessel_i1 sincos sincospi frexp modf remquo isnan isinf isfinite signbit popc clz "
        "ffs brev __popc __clz __ffs __brev __popcll __clzll __ffsll __brevll div_floor div_ceil "
        "least_multiple gcd lcm next_power_of_two log2_floor is_power_of_two sad __expf __logf "
        "__log2f __log10f __powf __sinf __cosf __sincosf __tanf __fdividef __frsqrt_rn __fsqrt_rn "
        "pi e log2e inf nan M_PI M_SQRT1_2 INFINITY relu leaky_relu relu6 bounded_relu elu selu "
        "celu sigmoid logistic logsigmoid softplus soft_relu softsign silu swish mish gelu "
        "gelu_erf gelu_tanh gelu_quick hardsigmoid hardswish hardtanh linear clip_v2 reglu geglu "
        "swiglu";
    const char *listing = HIPJIT("ops").out;
    for (slice rest = slice_of(promised), name; slice_next(&rest, ' ', &name);) {
        op_id op;
        cr_assert(op_find(name, &op) && op_is_listed(op), "%.*s", SLICE_ARGS(name));
        assert_contains(listing, formatted(" %.*s", SLICE_ARGS(name)));
    }
}

Test(catalogue, no_name_hides_another) {
    for (op_id op = 0; op != OP_COUNT; op++) {
        cr_assert(!op_is_listed(op) || ops[op].help[0], "%s has no help", ops[op].names);
        for (slice rest = slice_of(ops[op].names), name; slice_next(&rest, ' ', &name);) {
            // The parser tells max(v) from max(a, b) by the count of operands.
            op_id found = OP_COUNT;
            op_id meant = op == OP_LARGEST ? OP_MAX : op == OP_SMALLEST ? OP_MIN : op;
            cr_assert(op_find(name, &found) && found == meant, "%.*s", SLICE_ARGS(name));
            const char *suffixed = formatted("%.*sf", SLICE_ARGS(name));
            cr_assert(!ops[op].parameters ||
                          (op_find(slice_of(suffixed), &found) && found == meant),
                      "%s", suffixed);
        }
    }
}

Test(catalogue, the_reference_page_is_current) {
    cr_assert(
        strcmp(HIPJIT("ops", "--markdown").out, read_whole(source_path("docs/ops.md")).data) == 0,
        "run: build/hipjit ops --markdown > docs/ops.md");
}

// The vector instructions between the first wide load and the store, for each of 8 elements.
static double instructions_in_f16(const char *kernel) {
    const char *path = sandbox_path("kernel.co");
    outcome compiled = HIPJIT("compile", kernel, "--dtype", "f16", "--arch", "gfx942", "-o", path);
    cr_assert(compiled.status == 0, "%s", compiled.err);
    outcome listing = RUN("sh", "-c", "llvm-objdump-19 -d \"$0\"", path);
    require_installed(listing.status == 0, "llvm-objdump-19");
    const char *at = strstr(listing.out, "global_load_dwordx4");
    const char *end = at ? strstr(at, "global_store_dwordx4") : NULL;
    cr_assert(end, "%s", listing.out);
    int count = 0;
    while ((at = strstr(at + 1, "\n\tv_")) && at < end)
        count++;
    return count / 8.0;
}

// A GPU has time for about 24 while it moves an f16 element in and out, and for 36 with a gradient.
Test(catalogue, activations_fit_in_the_time_that_memory_takes) {
    require_recent_hiprtc();
    for (slice rest = slice_of("silu gelu gelu_tanh mish softplus elu tanh sigmoid"), name;
         slice_next(&rest, ' ', &name);) {
        const char *kernel = formatted("%.*s(x)", SLICE_ARGS(name));
        double forward = instructions_in_f16(kernel);
        double backward = instructions_in_f16(formatted("backward %s", kernel));
        cr_expect(forward > 4 && forward <= (slice_is(name, "silu") ? 14 : 24), "%s: %g", kernel,
                  forward);
        cr_expect(backward > 4 && backward <= 36, "backward %s: %g", kernel, backward);
        cr_expect(!strstr(HIPJIT("compile", kernel, "--dtype", "f16", "--arch", "gfx942", "--emit",
                                 "source")
                              .out,
                          "__ocml"),
                  "%s needs the device library, which slows its compile", kernel);
    }
}

// A call into libm would keep the compiler from vectorising the loop.
Test(catalogue, activations_call_nothing_on_the_cpu) {
    const char *all =
        "exp(x) + exp2(x) + expm1(x) + log(x) + log1p(x) + tanh(x) + elu(x) + selu(x) + "
        "sigmoid(x) + softplus(x) + silu(x) + swish(x, alpha) + mish(x) + gelu(x) + gelu_tanh(x)";
    const char *declaration = "\nf32 ";
    assert_contains(HIPJIT("compile", "tan(x)", "--emit", "source").out, declaration);
    for (int i = 0; i < 4; i++) {
        const char *kernel = formatted("%s%s", i / 2 ? "backward " : "", all);
        outcome source =
            HIPJIT("compile", kernel, "--dtype", i % 2 ? "f32" : "f16", "--emit", "source");
        cr_assert(source.status == 0 && !strstr(source.out, declaration), "%s%s", source.err,
                  source.out);
    }
}
