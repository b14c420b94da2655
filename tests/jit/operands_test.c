// What jit_launch accepts and refuses.
#include "conformance/units.h"
#include "jit/load.h"
#include "plan/call_layout.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>

TestSuite(operands, .init = sandbox_enter_cpu, .fini = sandbox_leave);

#define SHAPE(...)                                                                                 \
    (int)COUNT_OF(((int64_t[]){__VA_ARGS__})), (const int64_t[]) {                                 \
        __VA_ARGS__                                                                                \
    }
#define STRIDES(...)                                                                               \
    (const int64_t[]) {                                                                            \
        __VA_ARGS__                                                                                \
    }

static float in[4096], out[4096];

static jit_status launch(jit_tensor input, jit_tensor output) {
    return jit_launch(
        jit_unary("x + 1", F32),
        &(jit_call){.inputs = &input, .input_count = 1, .outputs = &output, .output_count = 1});
}

Test(operands, inputs_broadcast_as_in_numpy) {
    float row[] = {1, 2, 3}, column[] = {10, 20};
    jit_tensor inputs[] = {{row, F32, SHAPE(3)}, {column, F32, SHAPE(2, 1)}},
               output = {out, F32, SHAPE(2, 3)};
    assert_ok(jit_launch(
        jit_define("f(a: f32, b: f32) -> f32 { a + b }"),
        &(jit_call){.inputs = inputs, .input_count = 2, .outputs = &output, .output_count = 1}));
    cr_assert_arr_eq(out, ((float[]){11, 12, 13, 21, 22, 23}), 6 * sizeof(float));
    assert_ok(launch((jit_tensor){column, F32, 0}, output));
    cr_assert(out[0] == 11 && out[5] == 11);
}

Test(operands, each_mistake_is_named) {
    jit_tensor good = {out, F32, SHAPE(2, 3)};
    const struct {
        jit_tensor input;
        const char *message;
    } cases[] = {
        {{in, F16, SHAPE(2, 3)}, "'x' must be f32, not f16"},
        {{in, 0, SHAPE(2, 3)}, "unknown type"},
        {{in, F32, SHAPE(2)}, "[2], does not broadcast to the output's, [2, 3]"},
        {{in, F32, SHAPE(1, 2, 3)}, "does not broadcast"},
        {{in, F32, SHAPE(-2, 3)}, "negative extent"},
        {{in, F32, 2, NULL}, "shape of 'x' is NULL"},
        {{in, F32, 65, good.shape}, "the limit is 64"},
        {{NULL, F32, SHAPE(2, 3)}, "data of 'x' is NULL"},
        {{(char *)in + 2, F32, SHAPE(2, 3)}, "not aligned"},
        {{in, F32, SHAPE(2, 3), STRIDES(INT64_MIN, 1)}, "span more than"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(launch(cases[i].input, good), JIT_ERROR_ARGUMENT, cases[i].message);
    assert_fails(
        launch((jit_tensor){in, F32, 0}, (jit_tensor){out, F32, SHAPE(1LL << 40, 1LL << 40)}),
        JIT_ERROR_ARGUMENT, "more than 2^56");
    jit_kernel *k = jit_unary("x + 1", F32);
    assert_fails(jit_launch(k, &(jit_call){.outputs = &good, .output_count = 1}),
                 JIT_ERROR_ARGUMENT, "takes 1 input and 1 output, not 0 and 1");
    assert_fails(jit_launch(k, &(jit_call){.version = 9}), JIT_ERROR_ARGUMENT,
                 "newer than this library");
    assert_fails(jit_apply(jit_unary("y", F32), out, in, 1, NULL), JIT_ERROR_ARGUMENT,
                 "the kernel is NULL, after this error: kernel:1:1: unknown name 'y'");
    assert_fails(jit_apply(jit_backward(k), out, in, 1, NULL), JIT_ERROR_ARGUMENT,
                 "use jit_launch");
    assert_fails(jit_apply(jit_unary("x*beta", F32), out, in, 1, NULL), JIT_ERROR_ARGUMENT,
                 "'beta' is missing");
}

Test(operands, no_elements_is_a_success_and_needs_no_memory) {
    assert_ok(
        launch((jit_tensor){NULL, F32, SHAPE(0, 3)}, (jit_tensor){NULL, F32, SHAPE(5, 0, 3)}));
    assert_ok(jit_apply(jit_unary("x + 1", F32), NULL, NULL, 0, NULL));
}

Test(operands, the_rank_limit_applies_after_merging) {
    jit_tensor output = {out, F32, SHAPE(2, 2, 2, 2, 2, 2, 2, 2, 2, 1)}, input = output;
    input.data = in;
    assert_ok(launch(input, output));
    input.strides = STRIDES(1, 2, 4, 8, 16, 32, 64, 128, 256, 7);
    assert_fails(launch(input, output), JIT_ERROR_ARGUMENT, "more than 8 axes");
    input.strides = STRIDES(2, 1, 4, 8, 16, 32, 64, 128, 256, 7);
    in[2] = 5;
    assert_ok(launch(input, output));
    cr_assert(out[256] == 6);
}

Test(operands, an_integer_scalar_must_be_exact) {
    jit_kernel *k = jit_unary("x + alpha", I32);
    int32_t x = 1, y = 0;
    jit_scalar scalar;
    jit_call call = {.inputs = &(jit_tensor){&x, I32},
                     .input_count = 1,
                     .outputs = &(jit_tensor){&y, I32},
                     .output_count = 1,
                     .scalars = &scalar,
                     .scalar_count = 1};
    const jit_scalar bad[] = {jit_real(0.5), jit_real(NAN), jit_signed(INT32_MIN - 1LL),
                              jit_unsigned(1U << 31)};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        scalar = bad[i];
        assert_fails(jit_launch(k, &call), JIT_ERROR_ARGUMENT, "'alpha' is i32");
    }
    scalar = jit_real(INT32_MIN);
    assert_ok(jit_launch(k, &call));
    cr_assert(y == INT32_MIN + 1);
}

static const char *variant_for(int rank, const int64_t *shape, const int64_t *strides) {
    jit_kernel *k = jit_unary("x + 1", F16);
    assert_made(k);
    layout l;
    jit_tensor input = {(void *)(1L << 40), F16, rank, shape, strides},
               output = {(void *)(1L << 41), F16, rank, shape};
    assert_ok(layout_of_call(
        k->program,
        &(jit_call){.inputs = &input, .input_count = 1, .outputs = &output, .output_count = 1},
        &l));
    job j = placement_job(k->placements, &l, NULL);
    variant_id id = 0;
    assert_ok(placement_choose(k->placements, &j, NULL, &id));
    return variant_name(id);
}

Test(operands, each_layout_gets_its_variant) {
    cr_assert_str_eq(variant_for(SHAPE(4, 1, 512), STRIDES(512, 99, 1)), "dense");
    cr_assert_str_eq(variant_for(SHAPE(4, 512), STRIDES(1024, 1)), "rows");
    cr_assert_str_eq(variant_for(SHAPE(4, 512), STRIDES(1, 0)), "rows");
    cr_assert_str_eq(variant_for(SHAPE(8, 512, 512), STRIDES(512 * 512, 1, 512)), "tile");
    cr_assert_str_eq(variant_for(SHAPE(512, 3), STRIDES(6, 1)), "strided");
    cr_assert_str_eq(variant_for(SHAPE(512), STRIDES(-1)), "strided");
}

Test(operands, a_gpu_takes_narrow_transposes_as_tiles_only_in_large_jobs) {
    jit_kernel *k = jit_unary("x + 1", F16);
    assert_made(k);
    pretend_units(k, 132);
    pretend_gpu(k);
    cr_assert_str_eq(variant_for(SHAPE(10, 15001), STRIDES(1, 10)), "strided");
    cr_assert_str_eq(variant_for(SHAPE(10, 600001), STRIDES(1, 10)), "tile");
    cr_assert_str_eq(variant_for(SHAPE(5001, 20), STRIDES(1, 5001)), "strided");
    cr_assert_str_eq(variant_for(SHAPE(500001, 20), STRIDES(1, 500001)), "tile");
    cr_assert_str_eq(variant_for(SHAPE(3, 5000001), STRIDES(1, 3)), "strided");
    cr_assert_str_eq(variant_for(SHAPE(20000, 20, 20), STRIDES(400, 1, 20)), "strided");
    cr_assert_str_eq(variant_for(SHAPE(137, 778), STRIDES(1, 137)), "tile");
}
