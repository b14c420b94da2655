// Reductions and tables in a tensor of more than 2^32 bytes.
#include "conformance/huge.h"
#include "rows/arrays.h"

TestSuite(huge, .init = sandbox_enter, .fini = sandbox_leave);

// The rows are padded to whole vectors, and the last two lie past 2^32.
enum { ROWS = 65538, STRIDE = 65536, MARK = 200 };
static const int64_t count = (int64_t)ROWS * STRIDE;

static void launch_into(const char *definition, const jit_tensor *inputs, size_t input_count,
                        jit_tensor output) {
    assert_ok(jit_launch(jit_define(definition), &(jit_call){0, inputs, input_count, &output, 1}));
}

// Each element is its row's number modulo 199, but for one mark near the end.
static uint8_t *numbered_rows(void) {
    uint8_t *x = jit_alloc((size_t)count);
    assert_made(x);
    launch_into("f(;) -> u8 { row() % 199 }", NULL, 0,
                (jit_tensor){x, U8, 2, (int64_t[]){ROWS, STRIDE}});
    assert_ok(jit_copy(x + count - 3, &(uint8_t){MARK}, 1));
    return x;
}

// The last of the `results` values that the kernel gives.
static int64_t last_result(const char *definition, jit_tensor x, int64_t results) {
    int64_t *y = jit_alloc((size_t)results * sizeof *y), last = 0;
    launch_into(definition, &x, 1, (jit_tensor){y, I64, 1, &results});
    assert_ok(jit_copy(&last, y + results - 1, sizeof last));
    assert_ok(jit_free(y));
    return last;
}

static void check_reductions(uint8_t *x) {
    const int64_t own = (ROWS - 1) % 199, strides[] = {STRIDE, 1};
    for (int64_t n = STRIDE - 1; n <= STRIDE; n++) {
        jit_tensor rows = {x, U8, 2, (int64_t[]){ROWS, n}, strides};
        cr_expect(last_result("f(x) { sum(x) }", rows, ROWS) == (n - 1) * own + MARK, "%jd", n);
    }
    jit_tensor up_to_mark = {x, U8, 2, (int64_t[]){ROWS, STRIDE - 2}, strides};
    cr_expect(last_result("f(x) { argmax(x, per column) }", up_to_mark, STRIDE - 2) == ROWS - 1);
    cr_expect(last_result("f(x) { argmax(x) }", (jit_tensor){x, U8, 1, &count}, 1) == count - 3);
}

// Reads the last row of the table, writes it over the one before, and reads the mark from there.
static void check_tables(uint8_t *x) {
    int64_t *places = jit_alloc(sizeof(int64_t[3]));
    assert_ok(
        jit_copy(places, (int64_t[]){ROWS - 1, ROWS - 2, count - STRIDE - 3}, sizeof(int64_t[3])));
    const int64_t one_row[] = {1, STRIDE};
    jit_tensor table = {x, U8, 2, (int64_t[]){ROWS, STRIDE}},
               row = {jit_alloc(STRIDE), U8, 2, one_row};
    launch_into("f(t: u8[] per column, i: i64 per row) -> u8 { t[i] }",
                (jit_tensor[]){table, {places, I64, 1, one_row}}, 2, row);
    launch_into("f(x: u8, i: i64 per row) -> u8[i] { x }",
                (jit_tensor[]){row, {places + 1, I64, 1, one_row}}, 2, table);
    launch_into("f(t: u8[], i: i64) -> u8 { t[i] }",
                (jit_tensor[]){{x, U8, 1, &count}, {places + 2, I64, 1, one_row}}, 2,
                (jit_tensor){row.data, U8, 1, one_row});
    uint8_t found = 0;
    assert_ok(jit_copy(&found, row.data, 1));
    cr_expect(found == MARK, "%d", found);
    assert_ok(jit_free(row.data) ?: jit_free(places));
}

Test(huge, rows_and_tables_reach_past_32_bits) {
    skip_on_a_slow_device();
#ifdef __SANITIZE_ADDRESS__
    sandbox_leave();
    cr_skip_test("skipped: sanitized kernels take minutes over this much memory");
#endif
    uint8_t *x = numbered_rows();
    check_reductions(x);
    check_tables(x);
    assert_ok(jit_free(x));
}
