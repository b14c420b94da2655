// Very long rows and columns, in views that take little memory.
#include "conformance/huge.h"
#include "conformance/streams.h"
#include "rows/arrays.h"

TestSuite(extents, .init = sandbox_enter, .fini = sandbox_leave);

static void *on_device(const void *host, size_t bytes) {
    void *memory = jit_alloc(bytes);
    assert_made(memory);
    assert_ok(jit_copy(memory, host, bytes));
    return memory;
}

// For a kernel of one input and one small output.
static void reduce_into(const char *definition, jit_tensor x, void *result, size_t bytes) {
    jit_kernel *kernel = jit_define(definition);
    jit_output wanted;
    assert_ok(jit_outputs_for(kernel, &x, 1, &wanted));
    jit_tensor y = {jit_alloc(bytes), wanted.dtype, wanted.rank, wanted.shape};
    assert_ok(jit_launch(kernel, &(jit_call){0, &x, 1, &y, 1}));
    assert_ok(jit_copy(result, y.data, bytes));
    assert_ok(jit_free(y.data));
}

Test(extents, the_error_of_a_sum_does_not_grow) {
    skip_on_a_slow_device();
    const int64_t count = 1 << 27, still[] = {0, 0};
    const struct {
        const char *kernel;
        int64_t shape[2];
    } sums[] = {{"f(x) { sum(x) }", {1, count}},
                {"f(x) { sum(x, per tensor) }", {1 << 13, 1 << 14}},
                {"f(x) { sum(x, per column) }", {count, 1}},
                {"f(x per row) { sum(x, per tensor) }", {count}}};
    float *x = on_device(&(float){0.1F}, sizeof *x), sum = 0;
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        reduce_into(sums[i].kernel,
                    (jit_tensor){x, F32, 1 + !!sums[i].shape[1], sums[i].shape, still}, &sum,
                    sizeof sum);
        cr_expect(fabs(sum / (0.1 * (double)count) - 1) < 1e-5, "%s: %.9g", sums[i].kernel, sum);
    }
    assert_ok(jit_free(x));
}

Test(extents, a_row_may_be_longer_than_31_bits_count) {
    skip_on_a_slow_device();
    const int64_t n = ((int64_t)1 << 31) + 77;
    uint8_t *x = on_device(&(uint8_t){3}, 1);
    int64_t sum = 0;
    reduce_into("f(x) { sum(column() == columns() - 2 ? column() : x) }",
                (jit_tensor){x, U8, 1, &n, &(int64_t){0}}, &sum, sizeof sum);
    cr_assert(sum == 3 * (n - 1) + n - 2, "%jd", sum);
    assert_ok(jit_free(x));
}

// Pages that are never touched cost the CPU nothing.
Test(extents, rows_may_lie_further_apart) {
    skip_on_a_slow_device();
    const int64_t far = (int64_t)1 << 31;
    uint8_t *x = jit_alloc((size_t)(2 * far + 3));
    assert_made(x);
    for (uint8_t row = 0; row < 3; row++)
        assert_ok(jit_copy(x + row * far, (uint8_t[]){1, row, 10 * row}, 3));
    int64_t sums[3];
    reduce_into("f(x) { sum(x) }", (jit_tensor){x, U8, 2, (int64_t[]){3, 3}, (int64_t[]){far, 1}},
                sums, sizeof sums);
    cr_assert(sums[0] == 1 && sums[1] == 12 && sums[2] == 23);
    reduce_into("f(x) { sum(x) }", (jit_tensor){x, U8, 2, (int64_t[]){3, 3}, (int64_t[]){1, far}},
                sums, sizeof sums);
    cr_assert(sums[0] == 3 && sums[1] == 3 && sums[2] == 30);
    assert_ok(jit_free(x));
}

// Each stream's graph borrows scratch memory of its own, unless it is given some.
Test(extents, partial_results_can_be_captured_on_many_streams) {
    enum { STREAMS = 4, COLUMNS = 1024 };
    const int64_t rows = (int64_t)size_cap((size_t)512 * COLUMNS) / COLUMNS;
    jit_kernel *k = jit_define("f(x: i32) { sum(x - max(x, per column) + 1000*x, per tensor) }");
    assert_made(k);
    void *streams[STREAMS] = {open_stream(k)}, *graph = NULL, *runnable[STREAMS];
    assert_ok(jit_prepare(k));
    int32_t *x = jit_alloc(sizeof(int32_t[STREAMS]));
    int64_t *y = jit_alloc(sizeof(int64_t[STREAMS])), sums[STREAMS];
    jit_call calls[STREAMS];
    jit_tensor in[STREAMS], out[STREAMS];
    const int64_t extents[] = {rows, COLUMNS}, still[] = {0, 0};
    for (int i = 0; i < STREAMS; i++) {
        streams[i] = streams[i] ?: open_stream(k);
        in[i] = (jit_tensor){x + i, I32, 2, extents, still}, out[i] = (jit_tensor){y + i, I64};
        jit_call *call = &calls[i];
        *call = (jit_call){JIT_CALL_WITH_SCRATCH, in + i, 1, out + i, 1, .stream = streams[i]};
        if (!i) {
            assert_ok(jit_scratch_bytes(k, call, &call->scratch_bytes));
            call->scratch = jit_alloc(call->scratch_bytes);
        }
        cr_assert(begin_capture(streams[i], 0) == 0);
        assert_ok(jit_launch(k, call));
        cr_assert(end_capture(streams[i], &graph) == 0 && instantiate(runnable + i, graph, 0) == 0);
    }
    for (int32_t round = 0; round < 8; round++) {
        assert_ok(jit_copy(x, (int32_t[]){round, round + 1, round + 2, round + 3}, 4 * sizeof *x));
        for (int i = 0; i < STREAMS; i++)
            cr_assert(round % 2 ? launch_graph(runnable[i], streams[i]) == 0
                                : jit_launch(k, &calls[i]) == JIT_OK);
        for (int i = 0; i < STREAMS; i++)
            assert_ok(jit_sync(streams[i]));
        assert_ok(jit_copy(sums, y, sizeof sums));
        for (int i = 0; i < STREAMS; i++)
            cr_assert(sums[i] == 1000 * rows * COLUMNS * (round + i), "round %d", round);
    }
}
