// The time to parse, differentiate and emit a kernel: beside a compile, and as the kernel grows.
//
//   build/bench/frontend [TARGET]
#include "timing.h"

#include "base/settings.h"
#include "compiler/toolchain.h"
#include "compiler/worker.h"
#include "plan/variants.h"

enum { ROUNDS = 15 };

// Seconds, at the median. The source is left in `source`.
static double time_front_end(const char *kernel, jit_dtype type, const target *t, text *source,
                             source_needs *needs) {
    double samples[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        text_truncate(source, 0);
        double start = clock_now();
        program *p = program_parse(slice_of(kernel), type, NULL);
        REQUIRE(p && variant_emit(p, t, VARIANT_DENSE, source, needs) == JIT_OK);
        program_free(p);
        samples[i] = clock_now() - start;
    }
    return quantile(samples, ROUNDS, 0.5);
}

// In a worker that is already running, which is the fastest that a compile gets.
static double time_compile(worker *w, compile_job job, source_needs needs) {
    option_lists lists;
    toolchain_set_options(&job, needs, &lists);
    double samples[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        compiled result = {0};
        double start = clock_now();
        REQUIRE(worker_compile(w, &job, &result) == JIT_OK);
        samples[i] = clock_now() - start;
        compiled_free(&result);
    }
    return quantile(samples, ROUNDS, 0.5);
}

static void compare_with_compiles(const target *t, const char *compiler) {
    static const char *const kernels[] = {
        "x/(1+expf(-x))",
        "backward x/(1+expf(-x))",
        "backward gelu(x)",
        "backward x*tanh(log1p(exp(x)))",
        "pow(abs(x),1.7)*sin(x)+erf(x)*log1p(x*x)",
        "backward pow(abs(x),1.7)*sin(x)+erf(x)*log1p(x*x)",
    };
    worker w = {0};
    text source = {0};
    printf(
        "| Kernel | Type | Front end, ms | Compile for %s, ms | Share |\n|---|---|---|---|---|\n",
        t->name);
    for (size_t i = 0; i < 2 * COUNT_OF(kernels); i++) {
        jit_dtype type = i % 2 ? JIT_F32 : JIT_F16;
        source_needs needs;
        double front = time_front_end(kernels[i / 2], type, t, &source, &needs);
        double whole = time_compile(
            &w, (compile_job){.target = *t, .compiler = compiler, .source = source.data}, needs);
        printf("| `%s` | %s | %.3f | %.1f | %.1f%% |\n", kernels[i / 2], jit_dtype_name(type),
               front * 1e3, whole * 1e3, 100 * front / whole);
    }
    worker_stop(&w);
    text_free(&source);
}

static void grow_a_chain(const target *t) {
    printf(
        "\n| Locals that each use the last twice, backward | ms | us a local |\n|---|---|---|\n");
    for (int locals = 250; locals <= 4000; locals *= 2) {
        text kernel = {0}, source = {0};
        text_add(&kernel, "backward t = x;");
        for (int i = 0; i < locals; i++)
            text_add(&kernel, "t = t*t + 0.25;");
        text_add(&kernel, "t");
        double seconds = time_front_end(text_string(&kernel), JIT_F32, t, &source, NULL);
        printf("| %d | %.2f | %.2f |\n", locals, seconds * 1e3, seconds * 1e6 / locals);
        text_free(&kernel);
        text_free(&source);
    }
}

int main(int count, char **words) {
    arena memory = {0};
    settings s;
    target t;
    text compiler = {0};
    REQUIRE(settings_load(&s, NULL, &memory) == JIT_OK);
    REQUIRE(target_parse(slice_of(count > 1 ? words[1] : "gfx942"), &t) == JIT_OK);
    toolchain_locate(&s, t.backend, &compiler);
    compare_with_compiles(&t, text_string(&compiler));
    grow_a_chain(&t);
    text_free(&compiler);
    arena_free(&memory);
    return 0;
}
