// A row's bits depend on nothing but the row, and a call's on nothing but the call.
#include "rows/arrays.h"

TestSuite(invariance, .init = sandbox_enter, .fini = sandbox_leave);

// Sums across rows change how rows are dealt, so there is a kernel with them too.
#define ALONG_ROWS                                                                                 \
    "f(x: f32, w: f32 per column) { y = layer_norm(softmax(x*w), 1e-9); "                          \
    "y, sum(x), logsumexp(x), sum(x*x, per 64)"
static const char *const kernels[] = {ALONG_ROWS " }", ALONG_ROWS ", sum(y, per column) }"};

static void check_batch(const char *kernel, request r, results whole, int64_t first,
                        int64_t count) {
    int64_t columns = r.inputs[1].count;
    r.inputs[0] = array_rows(r.inputs[0], first, count);
    results part = launch_text(kernel, r);
    for (int i = 0; i < 4; i++)
        expect_array(
            formatted("output %d of %jd rows of %jd, placing %d", i, count, columns, r.placing),
            part.at[i], array_rows(whole.at[i], first, count), 0);
}

// Row counts on either side of each power of two reach every way to deal rows to blocks, and a
// shifted operand takes another variant.
static void check_batches(const char *kernel, int64_t most) {
    static const int64_t lengths[] = {1, 8, 33, 128, 769, 1024, 4096, 20000, 33024, 131072, 600064};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        uint64_t seed = i;
        int64_t n = lengths[i], rows = MIN(MAX(most / n, 3), 4097);
        request r = {
            {array_random(F32, SHAPE(rows, n), &seed), array_random(F32, SHAPE(n), &seed)}};
        results whole = launch_text(kernel, r);
        for (int64_t count = 1; count < rows; count *= count < 4 || count >= 256 ? 4 : 8)
            for (int64_t fewer = 0; fewer < MIN(count, 2); fewer++) {
                r.placing = fewer ? DENSE : SHIFTED;
                check_batch(kernel, r, whole, random_between(&seed, 0, rows - count),
                            count - fewer);
            }
        r.placing = DENSE;
        check_batch(kernel, r, whole, rows - 1, 1);
        arrays_forget();
    }
}

// The CPU compiles slowly, so there each wave takes one of the kernels.
static void a_row_is_the_same_in_any_batch(unsigned wave) {
    bool is_gpu = strstr(jit_target(NULL), "gfx") || strstr(jit_target(NULL), "sm_");
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        if (is_gpu || i == (wave == 64))
            check_batches(kernels[i], (int64_t)size_cap(is_gpu ? 1 << 22 : 1 << 19));
}
TEST_WITH_WAVES(invariance, a_row_is_the_same_in_any_batch)

// Sums over two experts, or over channels that come first, have a long stride along the row.
static void check_strided(int64_t columns, float tolerance) {
    enum { ROWS = 300, MOST_COLUMNS = 2500 };
    uint64_t seed = 3;
    jit_kernel *kernel = jit_define("f(x: f32) { var(x) }");
    static float values[MOST_COLUMNS * ROWS];
    float *x = jit_alloc(sizeof(float[MOST_COLUMNS + 1][ROWS])), *y = x + COUNT_OF(values);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (float)random_unit(&seed);
    assert_ok(jit_copy(x, values, sizeof values));
    float whole[ROWS], part[ROWS];
    for (int64_t rows = ROWS; rows; rows /= 3) {
        int64_t first = ROWS - rows;
        jit_tensor in = {x + first, F32, 2, (int64_t[]){rows, columns}, (int64_t[]){1, ROWS}};
        assert_ok(jit_launch(kernel, &(jit_call){0, &in, 1, &(jit_tensor){y, F32, 1, &rows}, 1}));
        assert_ok(jit_copy(first ? part : whole, y, (size_t)rows * sizeof *y));
        for (int64_t i = 0; first && i < rows; i++)
            cr_assert(part[i] == whole[first + i] && fabsf(part[i] - 1.0F / 12) < tolerance);
    }
    assert_ok(jit_free(x));
}

static void a_strided_row_is_too(unsigned wave) {
    (void)wave;
    check_strided(2500, 0.01F);
    check_strided(31, 0.06F);
}
TEST_WITH_WAVES(invariance, a_strided_row_is_too)

// The outputs are at every level, and later passes need the inputs again.
static void in_place_and_scratch_change_no_bit(unsigned wave) {
    (void)wave;
    const char *kernel = "f(x, r per row, w per column, s per tensor, g per 64) { "
                         "y = (x - mean(x, per column))*r*w*s*g; "
                         "y, r + 1, w + sum(y, per column), s + sum(y*y, per tensor), g*2 }";
    const shape jobs[] = {SHAPE(700, 200), SHAPE(2, 70001), SHAPE(3, 1)};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        uint64_t seed = i;
        int64_t rows = jobs[i].extents[0], n = jobs[i].extents[1];
        request r = {{array_random(F32, jobs[i], &seed), array_random(F32, SHAPE(rows), &seed),
                      array_random(F32, SHAPE(n), &seed), array_random(F32, ONE_VALUE, &seed),
                      array_random(F32, SHAPE(rows, howmany(n, 64)), &seed)},
                     .placing = SHIFTED};
        results apart = launch_text(kernel, r);
        for (uint8_t output = 0; output < 5; output++)
            r.over[output] = output + 1;
        r.gives_scratch = true;
        results over = launch_text(kernel, r);
        for (int output = 0; output < 5; output++)
            expect_array(formatted("job %zu, output %d", i, output), over.at[output],
                         apart.at[output], 0);
    }
}
TEST_WITH_WAVES(invariance, in_place_and_scratch_change_no_bit)

static void a_gradient_may_be_written_over_the_logits(unsigned wave) {
    (void)wave;
    const char *kernel = "value_and_grad f(x: bf16, t: i64 per row) -> f32 { cross_entropy(x, t) }";
    for (int64_t n = 128; n < 200000; n *= 32) {
        uint64_t seed = 1;
        request r = {{array_random(F32, SHAPE(3), &seed), array_random(BF16, SHAPE(3, n), &seed),
                      array_random(I64, SHAPE(3), &seed)}};
        results apart = launch_text(kernel, r);
        r.over[0] = 1, r.over[1] = 2;
        results over = launch_text(kernel, r);
        for (int output = 0; output < 2; output++)
            expect_array(kernel, over.at[output], apart.at[output], 0);
    }
}
TEST_WITH_WAVES(invariance, a_gradient_may_be_written_over_the_logits)
