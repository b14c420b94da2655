// From a recorded run to a host with no compiler, on whichever device HIPJIT_DEVICE names.
#include "support/kernels.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TestSuite(serve, .init = sandbox_enter, .fini = sandbox_leave);

static const char subtract[] = "sub(a: i32,\n    b: i32) -> i32 { a - 2*b } # exact";
static const char wave[] = "wave(a: u8) -> f32 { sin(a) + sin(2*a) + sin(3*a) }";

static jit_context *recording(void) {
    return jit_context_create(&(jit_options){.record = sandbox_path("m")});
}

static jit_context *deployed(jit_context *trial) {
    jit_context_destroy(trial);
    outcome built = HIPJIT("prewarm", sandbox_path("m"), "-o", sandbox_path("built"));
    cr_assert_eq(built.status, 0, "%s", built.err);
    cr_assert(rename(sandbox_path("built"), sandbox_path("moved")) == 0);
    const char *none = sandbox_path("none");
    return jit_context_create(
        &(jit_options){.packs = formatted("%s::%s", none, sandbox_path("moved")),
                       .compile = "never",
                       .cache_dir = none,
                       .cc = none,
                       .hiprtc = none,
                       .nvrtc = none,
                       .worker = none});
}

enum { SIDE = 70, ROOM = 4 * SIDE * SIDE, MIDDLE = ROOM / 2 };

// Element i of the device's `ramp` is i.
static void check_layout(jit_context *c, int32_t *ramp, int32_t *out, const int64_t shape[2],
                         const int64_t a[2], const int64_t b[2]) {
    jit_tensor inputs[] = {{ramp + MIDDLE + 1, I32, 2, shape, a},
                           {ramp + MIDDLE, I32, 2, shape, b}};
    assert_ok(jit_launch(jit_define_in(c, subtract),
                         &(jit_call){.inputs = inputs,
                                     .input_count = 2,
                                     .outputs = &(jit_tensor){out, I32, 2, shape},
                                     .output_count = 1}));
    static int32_t got[SIDE * SIDE];
    assert_ok(jit_copy_in(c, got, out, sizeof got));
    for (int64_t i = 0; i < shape[0]; i++)
        for (int64_t j = 0; j < shape[1]; j++)
            if (got[i * shape[1] + j] !=
                MIDDLE + 1 + i * a[0] + j * a[1] - 2 * (MIDDLE + i * b[0] + j * b[1]))
                cr_assert_fail("wrong at (%d, %d) with strides (%d, %d)", (int)i, (int)j, (int)a[0],
                               (int)a[1]);
}

static void check_layouts(jit_context *c) {
    static int32_t counting[ROOM];
    for (int i = 0; i < ROOM; i++)
        counting[i] = i;
    int32_t *ramp = jit_alloc_in(c, sizeof counting), *out = jit_alloc_in(c, sizeof counting);
    assert_ok(jit_copy_in(c, ramp, counting, sizeof counting));
    const int64_t shapes[][2] = {{1, 1}, {3, 5}, {SIDE - 3, SIDE - 1}, {SIDE, 64}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        int64_t n = shapes[i][1];
        const int64_t strides[][2] = {{n, 1}, {n + 1, 1}, {0, 1}, {1, SIDE}, {2 * n, 2}, {-n, -1}};
        for (size_t j = 0; j < COUNT_OF(strides); j++)
            check_layout(c, ramp, out, shapes[i], strides[j], strides[0]);
    }
    assert_ok(jit_free_in(c, ramp));
    assert_ok(jit_free_in(c, out));
}

static void check_table(jit_context *c) {
    size_t count = size_cap(1 << 20);
    uint8_t *in = malloc(count);
    float *out = malloc(count * sizeof *out);
    for (size_t i = 0; i < count; i++)
        in[i] = (uint8_t)i;
    assert_ok(jit_prepare(jit_define_in(c, wave)));
    run_dense(c, jit_define_in(c, wave), (const void *[]){in}, (void *[]){out}, count, NULL);
    for (size_t i = 0; i < count; i += 97)
        if (!(fabs(out[i] - (sin(in[i]) + sin(2 * in[i]) + sin(3 * in[i]))) < 1e-5))
            cr_assert_fail("wave(%d) gave %g", in[i], out[i]);
    free(in);
    free(out);
}

Test(serve, any_shape_and_layout_runs_from_a_pack_with_no_compiler) {
    jit_context *trial = recording();
    assert_made(jit_define_in(trial, subtract));
    assert_made(jit_define_in(trial, wave));
    jit_context *c = deployed(trial);
    check_layouts(c);
    cr_assert_eq(jit_count(c, JIT_PACK_HITS), 4, "the layouts did not reach every variant");
    check_table(c);
    cr_assert_eq(jit_count(c, JIT_PACK_HITS), 9);
    cr_assert(access(sandbox_path("none"), F_OK) != 0, "serving wrote to the disk");

    cr_assert_null(jit_unary_in(c, "x*7", F16));
    const char *said = formatted("%s", jit_last_error());
    cr_assert_eq(jit_last_status(), JIT_ERROR_NOT_CACHED);
    assert_contains(said, formatted("f16 'x*7' (dense, %s)", jit_target(c)));
    assert_contains(said, "none: No such file");
    assert_contains(said, "moved: it does not have this kernel");
    jit_context_destroy(c);
}

static const char dot[] = "dot(x, w per column) { sum(x * w) }";

static float *on_device(jit_context *c, size_t count) {
    float *host = malloc(count * sizeof *host), *data = jit_alloc_in(c, count * sizeof *host);
    for (size_t i = 0; i < count; i++)
        host[i] = (float)(i % 5);
    assert_ok(jit_copy_in(c, data, host, count * sizeof *host));
    free(host);
    return data;
}

// Sums of small integers are exact in any order.
static void check_training_step(jit_context *c, int64_t rows, int64_t columns, int64_t step) {
    const int64_t shape[] = {rows, columns};
    size_t count = (size_t)(rows + columns);
    float *in = on_device(c, (size_t)(rows * columns * step)), *out = on_device(c, count);
    jit_tensor inputs[] = {{in, F32, 1, &rows},
                           {in, F32, 2, shape, (int64_t[]){columns * step, step}},
                           {in, F32, 1, &columns}};
    jit_tensor y = {out + columns, F32, 1, &rows}, dw = {out, F32, 1, &columns};
    jit_kernel *k = jit_define_in(c, dot);
    assert_ok(jit_launch(k, &(jit_call){0, inputs + 1, 2, &y, 1}));
    assert_ok(jit_launch(jit_backward_for(k, "w"), &(jit_call){0, inputs, 3, &dw, 1}));
    float *got = calloc(2 * count, sizeof *got), *expected = got + count;
    assert_ok(jit_copy_in(c, got, out, count * sizeof *got));
    for (int64_t i = 0; i < rows * columns; i++) {
        expected[i % columns] += (float)(i * step % 5 * (i / columns % 5));
        expected[columns + i / columns] += (float)(i * step % 5 * (i % columns % 5));
    }
    cr_assert_arr_eq(got, expected, count * sizeof *got, "%d by %d", (int)rows, (int)columns);
    free(got);
    assert_ok(jit_free_in(c, in));
    assert_ok(jit_free_in(c, out));
}

Test(serve, a_training_step_of_any_size_runs_from_the_pack_of_one_small_step) {
    jit_context *trial = recording();
    check_training_step(trial, 2, 3, 1);
    jit_context *c = deployed(trial);
    const int64_t long_side = (int64_t)size_cap(100000);
    const int64_t sizes[][3] = {{1, 1, 1},         {7, 64, 1},        {7, 64, 2},
                                {long_side, 3, 1}, {2, long_side, 1}, {33, 1001, 1}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check_training_step(c, sizes[i][0], sizes[i][1], sizes[i][2]);
    assert_ok(jit_prepare(jit_define_in(c, dot)));
    cr_assert(access(sandbox_path("none"), F_OK) != 0, "serving wrote to the disk");
    jit_context_destroy(c);
}
