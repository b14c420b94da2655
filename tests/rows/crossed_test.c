// Short rows whose elements lie far apart take a variant of their own.
#include "jit/load.h"
#include "rows/arrays.h"

TestSuite(crossed, .init = sandbox_enter, .fini = sandbox_leave);

// The same request on contiguous rows gives the wanted values.
static void check_like_dense(const char *kernel, request r, int outputs) {
    results wanted = launch_text(kernel, r);
    for (r.placing = TRANSPOSED; r.placing <= SCATTERED; r.placing++) {
        results got = launch_text(kernel, r);
        for (int i = 0; i < outputs; i++)
            expect_array(formatted("output %d, placing %d", i, r.placing), got.at[i], wanted.at[i],
                         1e-5);
    }
    cr_assert(jit_define(kernel)->placements->variants[VARIANT_CROSSED].is_loaded);
}

Test(crossed, every_reduction_along_a_row_and_every_level_of_input) {
    const char *kernel =
        "f(x: f32, w: f32 per column, r: f32 per row, s: f32 per tensor) { "
        "softmax(x*w)*r + s + index(), sum(x*w) + r, argmax(x), var(x), max(x, per 2) }";
    const shape jobs[] = {SHAPE(9, 2), SHAPE(1031, 3), SHAPE(8, 32), SHAPE(3, 67, 8),
                          SHAPE(2, 5, 13, 7)};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        uint64_t seed = i;
        shape rows = jobs[i];
        int64_t n = rows.extents[--rows.rank];
        request r = {{array_random(F32, jobs[i], &seed), array_random(F32, SHAPE(n), &seed),
                      array_random(F32, rows, &seed), array_random(F32, ONE_VALUE, &seed)},
                     .over = {1, 3},
                     .seed = i};
        check_like_dense(kernel, r, 5);
    }
}

Test(crossed, halves_pairs_tables_and_chance) {
    const char *kernel =
        "f(x: f16, t: f32[] per column, i: i64 per row) -> (f32, f32) { a, b = pairs(x); "
        "c, d = halves(t[i]); interleave(a*c, b*d) + uniform(5), sum(a) }";
    for (int64_t n = 2; n < 32; n += 4) {
        uint64_t seed = (uint64_t)n;
        request r = {{array_random(F16, SHAPE(77, n), &seed),
                      array_random(F32, SHAPE(80, n), &seed), array_random(I64, SHAPE(77), &seed)},
                     .seed = seed};
        check_like_dense(kernel, r, 2);
    }
}
