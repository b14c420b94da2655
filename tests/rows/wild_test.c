// Table indices that are far out of range, in rows of the lengths and layouts of every variant.
#include "rows/arrays.h"

TestSuite(wild, .init = sandbox_enter, .fini = sandbox_leave);

enum { ENTRIES = 3 };

// Only the last is in range. Most others would be too, if cut to 32 bits or scaled to bytes.
static array wild_indices(jit_dtype type) {
    switch (type) {
    case JIT_I64:
        return ROW(I64, -1, ENTRIES, 0x1p32L, -0x1p32L, 0x1p62L, INT64_MAX, INT64_MIN, 1);
    case JIT_U64:
        return ROW(U64, ENTRIES, 0x1p32L, 0x1p62L, 0x1p63L, UINT64_MAX, 1);
    default:
        return ROW(I32, -1, ENTRIES, 0x1p30L, INT32_MAX, INT32_MIN, 1);
    }
}

static void check_rows(array i, int64_t n, placing where) {
    uint64_t seed = (uint64_t)n;
    array table = array_random(F32, SHAPE(ENTRIES, n), &seed),
          x = array_random(F32, SHAPE(i.count, n), &seed), read = array_filled(F32, x.shape, NAN),
          written = array_moved(table, table, 0);
    for (int64_t column = 0; column < n; column++) {
        read.at[x.count - n + column] = table.at[n + column];
        written.at[n + column] = x.at[x.count - n + column];
    }
    const char *reads = "f(t: f32[] per column, i per row) { t[i] }",
               *writes = "f(x: f32, i per row) -> f32[i] { min(x, max(x)) }";
    request reading = {{table, i}, .placing = where, .seed = seed},
            writing = {{x, i}, {table}, .placing = where, .seed = seed};
    expect_array(reads, launch_text(reads, reading).at[0], read, 0);
    expect_array(writes, launch_text(writes, writing).at[0], written, 0);
}

static void indices_touch_no_memory(unsigned wave) {
    (void)wave;
    const jit_dtype index_types[] = {I64, U64, I32};
    const int64_t lengths[] = {1, 64, 1001, 40000, 40001};
    for (size_t t = 0; t < COUNT_OF(index_types); t++)
        for (size_t l = 0; l < COUNT_OF(lengths); l++)
            for (placing where = DENSE; where <= SCATTERED; where++) {
                check_rows(wild_indices(index_types[t]), (int64_t)size_cap((size_t)lengths[l]),
                           where);
                arrays_forget();
            }
}
TEST_WITH_WAVES(wild, indices_touch_no_memory)
