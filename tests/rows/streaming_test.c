// A job past the last cache takes other loads and stores. With a tiny cache, a small job does.
#include "jit/context.h"
#include "jit/load.h"
#include "rows/arrays.h"

static void enter(void) {
    static target_family family;
    static tuning tuned;
    jit_context *context = NULL;
    device_visit visit;
    sandbox_enter();
    assert_ok(context_resolve(&context));
    assert_ok(context_enter(context, &visit));
    device *d = (device *)visit.device;
    family = *d->target.family;
    tuned = *family.tuning;
    tuned.streams_past = 100;
    tuned.table.fewest = tuned.table.instructions_per_byte = 0;
    family.tuning = &tuned;
    family.cache_bytes = 64;
    d->target.family = &family;
    d->units = 1;
    d->lanes = 1;
    device_leave(&visit);
}

TestSuite(streaming, .init = enter, .fini = sandbox_leave);

// The second input has the first's shape, or is one row.
static void check_sum(const char *kernel, shape first, shape second) {
    uint64_t seed = 1;
    array a = array_random(I16, first, &seed), b = array_random(I32, second, &seed);
    request r = {{a, b}};
    array wanted = array_filled(I32, first, 0);
    for (int64_t i = 0; i < wanted.count; i++)
        wanted.at[i] = a.at[i] + b.at[i % b.count];
    for (r.placing = DENSE; r.placing <= SHIFTED; r.placing++) {
        results got = launch_text(kernel, r);
        expect_array(kernel, got.at[0], wanted, 0);
        expect_array(kernel, got.at[1], r.inputs[0], 0);
    }
}

Test(streaming, contiguous_operands_and_rows) {
    const char *kernel = "f(a: i16, b: i32) -> (i32, i16) { a + b, a }";
    check_sum(kernel, SHAPE(1003), SHAPE(1003));
    check_sum(kernel, SHAPE(5, 256), SHAPE(256));
    check_sum(kernel, SHAPE(2, 1027), SHAPE(1027));
}

Test(streaming, sweeps) {
    const char *kernel =
        "f(a: i16, b: i32 per column) -> (i32, i16) { a + b, a - max(a) + max(a) }";
    check_sum(kernel, SHAPE(5, 256), SHAPE(256));
    check_sum(kernel, SHAPE(2, 1027), SHAPE(1027));
}

Test(streaming, a_table) {
    uint64_t seed = 1;
    array x = array_random(U8, SHAPE(2999), &seed);
    request r = {{x}};
    array wanted = array_filled(U8, x.shape, 0);
    for (int64_t i = 0; i < wanted.count; i++)
        wanted.at[i] = floorl(250 / (x.at[i] + 1));
    for (r.placing = DENSE; r.placing <= SHIFTED; r.placing++)
        expect_array("table", launch_text("f(x: u8) -> u8 { 250/(x + 1) }", r).at[0], wanted, 0);
    const placement *p = jit_define("f(x: u8) -> u8 { 250/(x + 1) }")->placements;
    cr_assert(p->variants[VARIANT_TABLE].is_loaded);
}
