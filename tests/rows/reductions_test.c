// What each reduction gives, at each level, and on the inputs that other libraries got wrong.
#include "rows/arrays.h"

TestSuite(reductions, .init = sandbox_enter, .fini = sandbox_leave);

static const char rms[] = "rms(x; eps) { rms_norm(x, eps) }";

static array normalised(const char *kernel, array x, double eps) {
    return launch_text(kernel, (request){.inputs = {x}, .scalars = {jit_real(eps)}}).at[0];
}

Test(reductions, squares_may_overflow_the_stored_type) {
    EXPECT(normalised(rms, ROW(F16, 300, -400, 0, 1200), 1e-6), 5e-4, 0.461538, -0.615385, 0,
           1.846154);
}

Test(reductions, a_variance_does_not_cancel) {
    array x = ROW(F32, 8192, 8192.25, 8192.5, 8192.75);
    EXPECT(normalised("f(x; eps) { layer_norm(x, eps) }", x, 1e-5), 1e-6, -1.341555, -0.447185,
           0.447185, 1.341555);
}

Test(reductions, a_tail_stays_in_its_row) {
    array x = array_filled(F32, SHAPE(2, 769), 2), y = array_filled(F32, x.shape, 1);
    for (int i = 0; i < 769; i++) {
        x.at[i] = i < 768 ? 1 : 16;
        y.at[i] = i < 768 ? 0.866589 : 13.865419;
    }
    expect_array(rms, normalised(rms, x, 1e-6), y, 1e-6);
}

static void infinities_and_padding_add_nothing(unsigned wave) {
    (void)wave;
    const char *kernel = "f(x) { e = exp(x - max(x)); softmax(x), e/sum(e), logsumexp(x), "
                         "log_softmax(x), argmax(x) }";
    array x = array_filled(F32, SHAPE(4096), -INFINITY), y = array_filled(F32, x.shape, 0);
    results none = LAUNCH(kernel, x);
    for (int i = 0; i < 2; i++)
        expect_array("-inf alone", none.at[i], array_filled(F32, x.shape, NAN), 0);
    EXPECT(none.at[2], 0, -INFINITY);
    EXPECT(none.at[4], 0, 0);

    x.at[4094] = 1, x.at[4095] = 2;
    y.at[4094] = 0.268941, y.at[4095] = 0.731059;
    results two = LAUNCH(kernel, x);
    for (int i = 0; i < 2; i++)
        expect_array("-inf, then 1 and 2", two.at[i], y, 1e-6);
    EXPECT(two.at[2], 1e-6, 2.313262);
    EXPECT(array_rows(two.at[3], 4093, 3), 1e-6, -INFINITY, -1.313262, -0.313262);

    EXPECT(LAUNCH(kernel, array_filled(F32, SHAPE(1025), 0)).at[2], 1e-6, 6.932448);
    EXPECT(LAUNCH(kernel, ARRAY(F32, SHAPE(4, 3), 1e30, 1e30, 0, -200, -200, -200, 1, INFINITY, 2,
                                1, NAN, INFINITY))
               .at[2],
           1e-6, 1e30, -198.901388, INFINITY, NAN);
}
TEST_WITH_WAVES(reductions, infinities_and_padding_add_nothing)

static void ties_go_to_the_first_and_nan_wins(unsigned wave) {
    (void)wave;
    const char *kernel = "f(x) { argmax(x), argmin(x), max(x), min(x), argmax(x, per tensor) }";
    const long double low = -INFINITY;
    results r = LAUNCH(kernel, ARRAY(F32, SHAPE(4, 4), 1, 7, 7, 3, 1, NAN, 9, NAN, low, low, low,
                                     low, 0, -0.0, -1, -1));
    EXPECT(r.at[0], 0, 1, 1, 0, 0);
    EXPECT(r.at[1], 0, 0, 1, 0, 2);
    EXPECT(r.at[2], 0, 7, NAN, low, 0);
    EXPECT(r.at[3], 0, 1, NAN, low, -1);
    EXPECT(r.at[4], 0, 5);
    expect_shape(r.at[0], I64, SHAPE(4));

    array x = array_filled(F32, SHAPE(2, 70000), 1);
    for (int i = 33333; i < 70000; i += 1111)
        x.at[i] = 5, x.at[70000 + i] = NAN;
    r = LAUNCH(kernel, x);
    EXPECT(r.at[0], 0, 33333, 33333);
    EXPECT(r.at[1], 0, 0, 33333);
    EXPECT(r.at[4], 0, 103333);
}
TEST_WITH_WAVES(reductions, ties_go_to_the_first_and_nan_wins)

Test(reductions, a_tie_between_halves_goes_to_the_first) {
    results r = LAUNCH("f(x) { a, b = halves(x); argmax(x), argmax(concat(b, a)), argmin(b) }",
                       ARRAY(F32, SHAPE(2, 6), 1, 2, 7, 7, 0, 0, 1, 2, NAN, NAN, 9, 9));
    EXPECT(r.at[0], 0, 2, 2);
    EXPECT(r.at[1], 0, 0, 0);
    EXPECT(r.at[2], 0, 1, 0);
}

Test(reductions, run_over_the_values_that_their_operand_has) {
    array x = ARRAY(F32, SHAPE(2, 5), 1, 2, 3, 4, 5, 60, 7, 8, 9, 10);
    results r = LAUNCH("f(x) { sum(sum(x), per tensor), mean(max(x, per 2)), mean(x, per 4), "
                       "var(x, per column), argmax(x, per 2), argmin(x, per column), "
                       "argmax(sum(x, per 2), per tensor), mean(max(x, per column), per tensor) }",
                       x);
    EXPECT(r.at[0], 0, 109);
    EXPECT(r.at[1], 1e-6, 11 / 3.0, 79 / 3.0);
    EXPECT(r.at[2], 0, 2.5, 5, 21, 10);
    EXPECT(r.at[3], 0, 870.25, 6.25, 6.25, 6.25, 6.25);
    EXPECT(r.at[4], 0, 1, 1, 0, 0, 1, 0);
    EXPECT(r.at[5], 0, 0, 0, 0, 0, 0);
    EXPECT(r.at[6], 0, 3);
    EXPECT(r.at[7], 1e-6, 18.8);
    expect_shape(r.at[0], F32, ONE_VALUE);
    expect_shape(r.at[2], F32, SHAPE(2, 2));
    expect_shape(r.at[3], F32, SHAPE(5));
}

Test(reductions, integers_and_bools_sum_in_64_bits) {
    array x = ARRAY(I32, SHAPE(2, 3), INT32_MAX, INT32_MAX, INT32_MAX, INT32_MIN, 0, -1);
    results r = LAUNCH("f(x: i32, m: bool, u: u32) { sum(x), min(x), argmin(x), mean(x), sum(m), "
                       "any(m), all(x), sum(u), max(u), min(u) }",
                       x, ARRAY(BOOL, x.shape, 1, 0, 1, 0, 0, 0),
                       ARRAY(U32, x.shape, UINT32_MAX, UINT32_MAX, 1, 5, 0, 7));
    EXPECT(r.at[0], 0, 3.0 * INT32_MAX, INT32_MIN - 1.0);
    EXPECT(r.at[1], 0, INT32_MAX, INT32_MIN);
    EXPECT(r.at[2], 0, 0, 0);
    EXPECT(r.at[3], 1e-15, INT32_MAX, (INT32_MIN - 1.0) / 3);
    EXPECT(r.at[4], 0, 2, 0);
    EXPECT(r.at[5], 0, 1, 0);
    EXPECT(r.at[6], 0, 1, 0);
    EXPECT(r.at[7], 0, 2.0 * UINT32_MAX + 1, 12);
    EXPECT(r.at[8], 0, UINT32_MAX, 7);
    EXPECT(r.at[9], 0, 1, 0);
    expect_shape(r.at[4], I64, SHAPE(2));
    expect_shape(r.at[5], BOOL, SHAPE(2));
}

Test(reductions, an_exponential_below_the_maximum_keeps_its_denormals) {
    array x = ROW(F32, 3, -INFINITY, -97, -200, 2);
    array y = LAUNCH("f(x) { exp(x - max(x)) }", x).at[0];
    for (int64_t i = 0; i < x.count; i++) {
        long double wanted = expl(x.at[i] - 3);
        cr_expect(fabsl(y.at[i] - wanted) <= 0x1p-22 * wanted + 0x1p-149, "%Lg", y.at[i]);
    }
}

Test(reductions, over_no_values) {
    const char *kernel = "f(x) { sum(x), mean(x), any(x), all(x), logsumexp(x), softmax(x), "
                         "sum(x, per column), mean(x, per column), sum(x, per tensor) }";
    results r = LAUNCH(kernel, array_filled(F32, SHAPE(2, 0), 0));
    EXPECT(r.at[0], 0, 0, 0);
    EXPECT(r.at[1], 0, NAN, NAN);
    EXPECT(r.at[2], 0, 0, 0);
    EXPECT(r.at[3], 0, 1, 1);
    EXPECT(r.at[4], 0, -INFINITY, -INFINITY);
    EXPECT(r.at[8], 0, 0);
    r = LAUNCH(kernel, array_filled(F32, SHAPE(3, 0, 2), 0));
    expect_shape(r.at[0], F32, SHAPE(3, 0));
    EXPECT(r.at[6], 0, 0, 0);
    EXPECT(r.at[7], 0, NAN, NAN);
    EXPECT(r.at[8], 0, 0);

    request no_columns = {{array_filled(F32, SHAPE(2, 0), 0)}};
    request no_rows = {{array_filled(F32, SHAPE(0, 2), 0)}};
    jit_kernel *along = jit_define("f(x) { argmin(x) }");
    assert_fails(try_launch(along, no_columns).status, JIT_ERROR_ARGUMENT, "at least one value");
    assert_ok(try_launch(along, no_rows).status);
    assert_fails(try_launch(jit_define("f(x) { max(x, per column) }"), no_rows).status,
                 JIT_ERROR_ARGUMENT, "no rows");
    for (int i = 0; i < 2; i++)
        assert_fails(
            try_launch(jit_define("f(x) { max(x, per tensor) }"), i ? no_rows : no_columns).status,
            JIT_ERROR_ARGUMENT, "at least one value");
}

Test(reductions, cross_entropy_ignores_a_negative_target) {
    array x = ARRAY(F32, SHAPE(5, 2), 1, 2, NAN, 2, 1, 2, -INFINITY, 3, 1e4, 1e4);
    results r = LAUNCH("value_and_grad f(x, t: i64 per row) { cross_entropy(x, t) }",
                       ROW(F32, 2, 1, 1, 1, 1), x, ROW(I64, 0, -100, 1LL << 32, 1, 1));
    EXPECT(r.at[0], 1e-6, 1.313262, 0, NAN, 0, 0.693147);
    EXPECT(array_rows(r.at[1], 0, 2), 1e-6, -1.462117, 1.462117, 0, 0);
    EXPECT(LAUNCH("f(x, t: i64 per row) { cross_entropy(max(x, per 2), t) }",
                  ARRAY(F32, SHAPE(1, 4), 0, 1, 2, 0), ROW(I64, 1, 2))
               .at[0],
           1e-6, 0.313262, NAN);
    EXPECT(array_rows(r.at[1], 3, 2), 1e-6, 0, 0, 0.5, -0.5);
}

Test(reductions, positions_are_logical) {
    array x = array_filled(F32, SHAPE(2, 3, 2), 0);
    const char *kernel = "f(x) -> (i64, i64, i64, i64) { index(), column(), row(), columns() }";
    results r = launch_text(kernel, (request){.inputs = {x}, .placing = TRANSPOSED});
    EXPECT(r.at[0], 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    EXPECT(r.at[1], 0, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1);
    EXPECT(r.at[2], 0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5);
    expect_array("columns()", r.at[3], array_filled(I64, x.shape, 2), 0);
}

Test(reductions, a_zero_row_is_quantised_and_a_nan_is_kept) {
    results r = LAUNCH("f(x) -> (f8e4m3, f32 per row) { s = max(max(abs(x)), 1e-10)/448; x/s, s }",
                       ARRAY(BF16, SHAPE(3, 3), 0, 0, 0, 1, NAN, 2, -896, 2, 1));
    EXPECT(r.at[0], 0, 0, 0, 0, NAN, NAN, NAN, -448, 1, 0.5);
    EXPECT(r.at[1], 1e-13, 1e-10 / 448, NAN, 2);
}
