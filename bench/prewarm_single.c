// One dense f16 kernel: hipjit against the same op written the usual way for stock hipRTC. Both
// compilers are warm.
//
//     prewarm_single [TARGET]
#include "stock_hiprtc.h"

#include <math.h>

enum { ROUNDS = 5 };

static const struct {
    const char *ours, *usual;
} cases[] = {
    {"relu(x)", "fmaxf(x, 0.f)"},
    {"leaky_relu(x, 0.01)", "x > 0 ? x : 0.01f*x"},
    {"elu(x)", "x > 0 ? x : expm1f(x)"},
    {"sigmoid(x)", "1/(1 + expf(-x))"},
    {"tanh(x)", "tanhf(x)"},
    {"softplus(x)", "x > 20 ? x : log1pf(expf(x))"},
    {"silu(x)", "x/(1 + expf(-x))"},
    {"mish(x)", "x*tanhf(log1pf(expf(x)))"},
    {"gelu(x)", "0.5f*x*(1 + erff(x*0.70710678f))"},
    {"gelu_tanh(x)", "0.5f*x*(1 + tanhf(0.79788456f*(x + 0.044715f*x*x*x)))"},
    {"hardswish(x)", "x*fminf(fmaxf(x + 3, 0.f), 6.f)/6"},
};

static double time_ours(jit_context *c, const char *expression, const target *t) {
    double start = clock_now();
    program *p = program_parse(slice_of(expression), JIT_F16, NULL);
    REQUIRE(p);
    time_compile(
        c, &(code_request){REQUEST_KERNEL, slice_of(expression), JIT_F16, VARIANT_DENSE, p, t}, 1);
    program_free(p);
    return clock_now() - start;
}

int main(int argc, char **argv) {
    target t;
    REQUIRE(!target_parse(slice_of(argc > 1 ? argv[1] : "gfx942"), &t));
    stock_hiprtc stock = stock_open(&t);
    jit_context *c = context_without_cache();
    time_ours(c, "x", &t);
    double log_sum = 0, count = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text source = {0};
        stock_write_usual(&source, cases[i].usual);
        double theirs[ROUNDS], ours[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            theirs[round] = stock_time(&stock, source.data);
            ours[round] = time_ours(c, cases[i].ours, &t);
        }
        double slow = quantile(theirs, ROUNDS, 0.5), fast = quantile(ours, ROUNDS, 0.5);
        printf("%-20s stock %6.1f ms, hipjit %5.1f ms, %.1fx\n", cases[i].ours, slow * 1e3,
               fast * 1e3, slow / fast);
        log_sum += log(slow / fast);
        count++;
        text_free(&source);
    }
    printf("geometric mean: %.1fx\n", exp(log_sum / count));
    jit_context_destroy(c);
    return 0;
}
