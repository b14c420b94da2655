// Gradients through reductions, for weights and for scalars.
#include "rows/arrays.h"

TestSuite(gradients, .init = sandbox_enter, .fini = sandbox_leave);

static void a_weights_gradient_is_rounded_once(unsigned wave) {
    (void)wave;
    jit_kernel *rms = jit_define("rms(x, w per column; eps) { x * rsqrt(mean(x*x) + eps) * w }");
    array ones = array_filled(BF16, SHAPE(4096, 64), 1), w = array_filled(BF16, SHAPE(64), 1);
    results got = try_launch(jit_backward_for(rms, "w, eps, x"),
                             (request){{ones, ones, w}, .scalars = {jit_real(0)}});
    assert_ok(got.status);
    expect_array("dw", got.at[0], array_filled(BF16, w.shape, 4096), 0);
    EXPECT(got.at[1], 1e-6, -0.5 * 4096 * 64);
    expect_array("dx", got.at[2], array_filled(BF16, ones.shape, 0), 1e-6);
}
TEST_WITH_WAVES(gradients, a_weights_gradient_is_rounded_once)

Test(gradients, ties_share_and_detach_stops) {
    array x = ARRAY(F32, SHAPE(2, 4), 1, 7, 7, 3, 7, 0, 0, 0);
    results got =
        LAUNCH("backward f(x, y, z) { max(x), min(y, per tensor), z*detach(z) }", ROW(F32, 1, 5),
               ARRAY(F32, ONE_VALUE, 6), array_filled(F32, x.shape, 1), x, x, x);
    EXPECT(got.at[0], 0, 0, 0.5, 0.5, 0, 5, 0, 0, 0);
    EXPECT(got.at[1], 0, 0, 0, 0, 0, 0, 2, 2, 2);
    expect_array("dz", got.at[2], x, 0);
}

Test(gradients, masked_entries_have_none) {
    array x = ROW(F32, -INFINITY, 0, 0), dy = ROW(F32, 1, 2, 4);
    results got = LAUNCH("backward f(x, y, z) { e = exp(y - max(y)); softmax(x), e/sum(e), "
                         "logsumexp(z) }",
                         dy, dy, ARRAY(F32, ONE_VALUE, 2), x, x, x);
    EXPECT(got.at[0], 1e-6, 0, -0.5, 0.5);
    EXPECT(got.at[1], 1e-6, 0, -0.5, 0.5);
    EXPECT(got.at[2], 1e-6, 0, 1, 1);
}

Test(gradients, a_branch_not_taken_adds_nothing) {
    results got = LAUNCH("backward f(x) { n = sqrt(sum(x*x)); n > 0 ? x/n : 0 }",
                         ARRAY(F32, SHAPE(2, 2), 1, 1, 0, 5), ARRAY(F32, SHAPE(2, 2), 0, 0, 3, 4));
    EXPECT(got.at[0], 1e-6, 0, 0, -0.48, 0.36);
}

Test(gradients, of_an_unused_input_are_zeros_of_its_shape) {
    array x = array_filled(F32, SHAPE(2, 4), 1);
    results got = LAUNCH(
        "backward[w, r, g, s] f(x, w per column, r per row, g per 2; s) { sum(x) }", ROW(F32, 1, 1),
        x, ROW(F32, 1, 2, 3, 4), ROW(F32, 1, 2), array_filled(F32, SHAPE(2, 2), 1));
    EXPECT(got.at[0], 0, 0, 0, 0, 0);
    EXPECT(got.at[1], 0, 0, 0);
    EXPECT(got.at[2], 0, 0, 0, 0, 0);
    EXPECT(got.at[3], 0, 0);
}

Test(gradients, keep_both_lengths_where_they_cut_nothing) {
    results got = LAUNCH("backward[w] f(x, w) { a, b = halves(x); a + w }", ROW(F32, 5, 6),
                         ROW(F32, 1, 2, 3, 4), ROW(F32, 0, 0));
    EXPECT(got.at[0], 0, 5, 6);
}

static long double dot(array a, array b) {
    cr_assert(a.count == b.count);
    long double total = 0;
    for (int64_t i = 0; i < a.count; i++)
        total += a.at[i] * b.at[i];
    return total;
}

// The outputs, each times its weight, once an input has moved along `direction`.
static long double moved_total(jit_kernel *kernel, request r, const array *weights, size_t moved,
                               array direction, double distance) {
    r.inputs[moved] = array_moved(r.inputs[moved], direction, distance);
    results got = try_launch(kernel, r);
    assert_ok(got.status);
    long double total = 0;
    for (size_t i = 0; i < jit_signature_of(kernel)->output_count; i++)
        total += dot(got.at[i], weights[i]);
    return total;
}

// Gives the request of the gradient kernel, whose own gradient can be checked in turn.
static request check_backward(const char *title, jit_kernel *kernel, request r, uint64_t *seed) {
    const jit_signature *s = jit_signature_of(kernel);
    results values = try_launch(kernel, r);
    assert_ok(values.status);
    request back = {0};
    for (size_t i = 0; i < s->output_count + s->input_count; i++)
        back.inputs[i] = i < s->output_count ? array_random(F64, values.at[i].shape, seed)
                                             : r.inputs[i - s->output_count];
    results gradients = try_launch(jit_backward(kernel), back);
    assert_ok(gradients.status);
    for (size_t i = 0; i < s->input_count; i++) {
        const double step = 1e-6;
        array direction = array_random(F64, r.inputs[i].shape, seed);
        long double slope = (moved_total(kernel, r, back.inputs, i, direction, step) -
                             moved_total(kernel, r, back.inputs, i, direction, -step)) /
                            (2 * step);
        long double got = dot(gradients.at[i], direction);
        cr_expect(fabsl(got - slope) < 1e-6 * (1 + fabsl(slope)), "%s, input %zu: %Lg, not %Lg",
                  title, i, got, slope);
    }
    return back;
}

static void check_two_orders(const char *body) {
    uint64_t seed = 11;
    jit_kernel *kernel = jit_define(formatted("f(x, w per column, r per row) { %s }", body));
    assert_made(kernel);
    request r = {{array_random(F64, SHAPE(3, 12), &seed), array_random(F64, SHAPE(12), &seed),
                  array_random(F64, SHAPE(3), &seed)}};
    r = check_backward(body, kernel, r, &seed);
    check_backward(formatted("backward %s", body), jit_backward(kernel), r, &seed);
}

Test(gradients, of_norms_to_the_second_order) {
    check_two_orders("layer_norm(x + r*w, 0.1)*w + rms_norm(x, r*r)");
}

Test(gradients, of_losses_to_the_second_order) {
    check_two_orders("e = exp(x - max(x)); cross_entropy(x*w*r, row()) + sum(e*w)/sum(e)");
}

Test(gradients, across_rows_to_the_second_order) {
    check_two_orders(
        "a, b = pairs(x*w); interleave(b*r, a*max(b, per 4))/(1 + var(x, per column))");
}
