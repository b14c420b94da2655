// Halves, pairs and tables.
#include "rows/arrays.h"

TestSuite(views, .init = sandbox_enter, .fini = sandbox_leave);

static const char rope[] =
    "rope(x: T, cache: f32[] per column, pos: i64 per row) -> T { a, b = halves(x); "
    "c, s = halves(cache[pos]); concat(a*c - b*s, b*c + a*s) }";

Test(views, rope_turns_each_head_by_its_tokens_angle) {
    array x = ARRAY(F16, SHAPE(2, 2, 4), 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8);
    array cache = ARRAY(F32, SHAPE(3, 4), 1, 1, 0, 0, 0, -1, 1, 0, 0.5, 0, 0.5, 1);
    request r = {{x, cache, ARRAY(I64, SHAPE(2, 1), 2, 1)}, .over = {1}};
    array y = launch_text(rope, r).at[0];
    EXPECT(y, 0, -1, -4, 2, 2, -1, -8, 6, 6, -3, -2, 1, -4, -7, -6, 5, -8);
    EXPECT(LAUNCH(formatted("backward %s", rope), y, x, cache, r.inputs[2]).at[0], 0, 0.5, 2, 1.5,
           4, 2.5, 6, 3.5, 8, 1, 2, 3, 4, 5, 6, 7, 8);
}

Test(views, a_place_has_the_length_of_what_it_meets) {
    array x = array_filled(F32, SHAPE(2, 6), 0);
    results r = LAUNCH("f(x, w per column) { a, b = halves(x + column()); "
                       "b + 10*column() + w, a*0 + index(), sum(a)*columns(), sum(x + columns()), "
                       "concat(a, 7), sum(b, per 2) }",
                       x, ROW(F32, 100, 200, 300));
    EXPECT(r.at[0], 0, 103, 214, 325, 103, 214, 325);
    EXPECT(r.at[1], 0, 0, 1, 2, 3, 4, 5);
    EXPECT(r.at[2], 0, 9, 9);
    EXPECT(r.at[3], 0, 36, 36);
    EXPECT(array_rows(r.at[4], 1, 1), 0, 0, 1, 2, 7, 7, 7);
    EXPECT(r.at[5], 0, 7, 5, 7, 5);
}

Test(views, pairs_and_halves_may_meet) {
    results r = LAUNCH("f(x) { a, b = pairs(x); c, d = halves(x); concat(a, b), interleave(c, d), "
                       "max(x, per 2) }",
                       ROW(I32, 0, 1, 2, 3, 4, 5, 6, 7));
    EXPECT(r.at[0], 0, 0, 2, 4, 6, 1, 3, 5, 7);
    EXPECT(r.at[1], 0, 0, 4, 1, 5, 2, 6, 3, 7);
    EXPECT(r.at[2], 0, 1, 3, 5, 7);
}

Test(views, a_long_row_keeps_its_groups) {
    results r = LAUNCH("f(x, g per 4) { a, b = halves(x); a + b, sum(x*g, per 4) }",
                       ROW(F32, 1, 2, 3, 4, 5, 6, 7, 8), ROW(F32, 1, 10));
    EXPECT(r.at[1], 0, 10, 260);
}

static void an_index_out_of_range_reads_no_memory(unsigned wave) {
    (void)wave;
    const char *kernel =
        "f(i: i64 per row, j: i8, rows: f16[] per column, whole: i16[] per column, "
        "list: f32[], codes: u8[]) { rows[i], whole[i], list[j], codes[i] }";
    array i = ROW(I64, 1, -1, 2, 1LL << 32, INT64_MIN, 0);
    request r = {{i, ROW(I8, -1, 2), ARRAY(F16, SHAPE(2, 2), 1, 2, 3, 4),
                  ARRAY(I16, SHAPE(2, 2), 5, 6, 7, 8), ROW(F32, 9, 10, 11), ROW(U8, 12, 13)}};
    for (r.seed = 0; r.seed < 6; r.seed++, r.placing = SCATTERED) {
        results got = launch_text(kernel, r);
        EXPECT(got.at[0], 0, 3, 4, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, 1, 2);
        EXPECT(got.at[1], 0, 7, 8, 0, 0, 0, 0, 0, 0, 0, 0, 5, 6);
        EXPECT(array_rows(got.at[2], 5, 1), 0, NAN, 11);
        EXPECT(got.at[3], 0, 13, 0, 0, 0, 0, 12);
    }
    for (int table = 2; table < 6; table++)
        r.inputs[table] = array_rows(r.inputs[table], 0, 0);
    results got = launch_text(kernel, r);
    for (int output = 0; output < 4; output++)
        expect_array("an empty table", got.at[output],
                     array_filled(F32, got.at[output].shape, output % 2 ? 0 : NAN), 0);
}
TEST_WITH_WAVES(views, an_index_out_of_range_reads_no_memory)

static void slots_pick_the_rows_that_are_written(unsigned wave) {
    const char *kernel = "f(x: T, slot: i32 per row) -> T[slot] { x - min(x) }";
    for (int64_t n = 64; n < 100000; n = n * 33 + !wave) {
        uint64_t seed = 5;
        array x = array_filled(F32, SHAPE(2, 3, n), 0), cache = array_filled(F32, SHAPE(5, n), -1);
        array wanted = array_filled(F32, cache.shape, -1);
        for (int64_t i = 0; i < x.count; i++)
            x.at[i] = i % n ? random_between(&seed, 1, 999) : 0;
        request r = {{x, ARRAY(I32, SHAPE(2, 3), 4, -1, 0, 5, 2, 2)}, {cache}, .seed = 1};
        r.placing = n % 2 ? SCATTERED : DENSE;
        array got = launch_text(kernel, r).at[0];
        for (int64_t i = 0; i < n; i++) {
            wanted.at[4 * n + i] = x.at[i];
            wanted.at[i] = x.at[2 * n + i];
            wanted.at[2 * n + i] = x.at[(got.at[2 * n + i] == x.at[4 * n + i] ? 4 : 5) * n + i];
        }
        expect_array(kernel, got, wanted, 0);
    }
}
TEST_WITH_WAVES(views, slots_pick_the_rows_that_are_written)

Test(views, a_slot_gives_its_rows_gradient) {
    results r = LAUNCH("backward f(x, slot per row) -> f32[slot] { 2*x }",
                       ARRAY(F32, SHAPE(2, 2), 1, 2, 3, 4), array_filled(F32, SHAPE(3, 2), 0),
                       ROW(I64, 1, -1, 0));
    EXPECT(r.at[0], 0, 6, 8, 0, 0, 2, 4);
}

Test(views, a_row_may_be_picked_by_a_reduction) {
    results r = LAUNCH("f(x, e: f32[] per column) { y = e[argmax(x)]; y, sum(y, per column) }",
                       ARRAY(F32, SHAPE(2, 2), 1, 2, 4, 3), ARRAY(F32, SHAPE(2, 2), 5, 6, 7, 8));
    EXPECT(r.at[0], 0, 7, 8, 5, 6);
    EXPECT(r.at[1], 0, 12, 14);
}
