// The templates for targets that the tested hipRTC does not know, through a clang that does.
#include "compiler/toolchain.h"
#include "expr/program.h"
#include "plan/variants.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <string.h>

#define CLANG "clang-22"

TestSuite(later_targets, .init = sandbox_enter, .fini = sandbox_leave);

// Between them, they convert to and from every narrow type, and use each kind of reduction.
static const char *const kernels[] = {
    "f(x: bf16) -> bf16 { gelu(x) * sin(x) }",
    "f(x: f8e5m2) -> f8e5m2 { tanh(x) }",
    "f(a: f8e4m3, b: f8e5m2, c: f8e4m3fnuz, d: f16) -> f32 { a*b + c*d }",
    "f(x: f32) -> (f8e4m3, f8e5m2, f8e5m2fnuz, f16) { x, x, x, x }",
    "backward[x, w] f(x: bf16, w: bf16 per column; eps) -> bf16 { rms_norm(x, eps) * w }",
    "f(x: f16) -> (f16, i64) { softmax(x), argmax(x) }",
    "f(x: bf16) -> (f8e4m3, f32) { s = max(abs(x), per tensor)/448; x/s, s }",
    "f(x: bf16) -> (f4e2m1, f8e8m0) { s = f8e8m0(max(abs(x), per 32)); x/s, s }",
    "f(q: f4e2m1, s: f8e8m0 per 32) -> bf16 { q*s }",
};

static void compile(const program *p, const target *t, variant_id id, const char *kernel) {
    text source = {0};
    source_needs needs;
    assert_ok(variant_emit(p, t, id, &source, &needs));
    compile_job job = {.target = *t};
    option_lists lists;
    toolchain_set_options(&job, needs, &lists);
    const char *command[2 * MOST_OPTIONS] = {CLANG,
                                             "-xhip",
                                             "-std=c++14",
                                             "--cuda-device-only",
                                             "-nogpulib",
                                             "-S",
                                             "-o-",
                                             formatted("--offload-arch=%s", t->name),
                                             sandbox_write("kernel", text_slice(&source))};
    size_t count = 0;
    while (command[count])
        count++;
    memcpy(command + count, job.options, job.option_count * sizeof *command);
    outcome o = process_finish(process_start(command));
    cr_expect(o.status == 0 && strstr(o.out, variant_entry(p, &variants[id]->source).name),
              "%s (%s, %s): %s", kernel, variant_name(id), t->name, o.err);
    text_free(&source);
}

static void compile_every_variant(const char *arch) {
    require_installed(RUN("sh", "-c", "command -v " CLANG).status == 0, CLANG);
    target t;
    assert_ok(target_parse(slice_of(arch), &t));
    bool was_compiled[VARIANT_COUNT] = {0};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        program *p = program_parse(slice_of(kernels[i]), JIT_NO_DTYPE, NULL);
        assert_made(p);
        for (variant_id id = 0; id < VARIANT_COUNT; id++) {
            if (variant_describe(p, &t, id, &(kernel_variant){0}) != JIT_OK)
                continue;
            compile(p, &t, id, kernels[i]);
            was_compiled[id] = true;
        }
        program_free(p);
    }
    for (variant_id id = 0; id < VARIANT_COUNT; id++)
        cr_expect(was_compiled[id] || strstr(variants[id]->needs ?: "", "NVIDIA"),
                  "no kernel has the %s variant", variant_name(id));
}

Test(later_targets, gfx950) {
    compile_every_variant("gfx950");
}

Test(later_targets, gfx1250) {
    compile_every_variant("gfx1250");
}
