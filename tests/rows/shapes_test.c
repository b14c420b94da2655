// Which shapes and types a kernel takes and gives. Little here needs a kernel to be compiled.
#include "plan/shapes.h"
#include "rows/arrays.h"

#include <stdlib.h>
#include <string.h>

TestSuite(shapes, .init = sandbox_enter, .fini = sandbox_leave);

// Reads a list such as "f32[2, 3] i64[]".
static void read_arrays(const char *list, array *arrays) {
    for (const char *open; (open = strchr(list, '[')); arrays++) {
        jit_dtype dtype = jit_dtype_named(formatted("%.*s", (int)(open - list), list));
        shape s = {0};
        char *at = (char *)open;
        while (*at != ']' && at[1] != ']')
            s.extents[s.rank++] = strtoll(at + 1, &at, 10);
        list = strchr(at, ']') + 1;
        *arrays = array_filled(dtype, s, 1);
    }
}

static const char *outputs_of(const char *definition, const char *inputs) {
    array given[MOST_OPERANDS] = {0};
    jit_tensor tensors[MOST_OPERANDS];
    jit_output outputs[MOST_OPERANDS];
    read_arrays(inputs, given);
    size_t count = 0;
    for (const array *a = given; a->dtype; a++)
        tensors[count++] = (jit_tensor){NULL, a->dtype, a->shape.rank, a->shape.extents};
    jit_kernel *kernel = jit_define(definition);
    if (!kernel || jit_outputs_for(kernel, tensors, count, outputs) != JIT_OK)
        return jit_last_error();
    const char *all = "";
    for (size_t i = 0; i < jit_signature_of(kernel)->output_count; i++)
        all = formatted("%s %s%s", all, jit_dtype_name(outputs[i].dtype),
                        shape_text_of(outputs[i].rank, outputs[i].shape).text);
    return all + 1;
}

static const char rms[] = "rms(x, w per column; eps) { x * rsqrt(mean(x*x) + eps) * w }";
static const char loss[] = "loss(x, t: i64 per row) -> f32 { cross_entropy(x, t) }";
static const char glu8[] =
    "glu8(x) -> (f8e4m3, f32 per 128) { gate, up = halves(x); y = silu(gate)*up; "
    "s = max(max(abs(y), per 128), 1e-10)/448; y/s, s }";

Test(shapes, of_outputs_follow_from_the_inputs) {
    const char *const cases[][3] = {
        {rms, "bf16[2, 3, 5] f32[5]", "bf16[2, 3, 5]"},
        {rms, "f16[5] f16[5]", "f16[5]"},
        {formatted("backward[w, eps, x] %s", rms), "f16[4, 5] f16[4, 5] f32[5]",
         "f32[5] f32[] f16[4, 5]"},
        {formatted("value_and_grad[w] %s", rms), "f64[4, 5] f64[4, 5] f64[5]", "f64[4, 5] f64[5]"},
        {formatted("backward[eps] %s", rms), "f64[4, 5] f64[4, 5] f64[5]", "f64[]"},
        {loss, "f16[2, 3, 5] i64[2, 3]", "f32[2, 3]"},
        {loss, "f16[2, 3, 5] i64[2, 3, 1]", "f32[2, 3]"},
        {loss, "f16[2, 3, 5] i64[3]", "f32[2, 3]"},
        {loss, "f16[2, 1, 5] i64[2, 7]", "f32[2, 7]"},
        {loss, "f16[5] i64[]", "f32[]"},
        {loss, "f16[1, 5] i64[1]", "f32[1]"},
        {glu8, "bf16[3, 600]", "f8e4m3[3, 300] f32[3, 3]"},
        {"f(x, y) { x + y, x > y }", "f16[3, 1] f32[4]", "f16[3, 4] bool[3, 4]"},
        {"f(x, y) { x + y }", "f16[] f32[]", "f16[]"},
        {"f(x, y) { sum(x*y) }", "f32[3, 1] f32[2, 1, 4]", "f32[2, 3]"},
        {"f(x) { sum(x, per tensor), sum(x) }", "f32[]", "f32[] f32[]"},
        {"f(x, s per tensor) { x*s, s, 1 }", "f32[2, 3] f16[1]", "f32[2, 3] f32[] i32[2, 3]"},
        {"f(r per row, w per column) { r*w }", "f32[2, 3] f32[4]", "f32[2, 3, 4]"},
        {"f(x, r per row, g per 32) { r*g, g*sum(x, per 8) }", "f32[2, 33] f32[2] f32[2, 2]",
         "f32[2, 2] f32[2, 5]"},
        {"f(x, g per 32) { x*g }", "f32[3, 1] f32[3, 1]", "f32[3, 1]"},
        {"f(x, g per 32) { x*g }", "f32[3, 1] f32[3, 2]", "f32[3, 64]"},
        {"f(m, t: bool[], i: u8) { a, b = halves(m); max(a), concat(b, a), t[i] }",
         "bool[4] bool[9] u8[4]", "bool[] bool[4] bool[4]"},
        {"f(x, t: i64 per row, c: f32[]) -> f32[s] { s = t/2; c[t/2]*cross_entropy(x, t/2)*x }",
         "f32[2, 3] i64[2] f32[9]", "f32[count, 3]"},
        {"backward[x, w] f(x, w, c: f32[], i, j) { x*w*c[i]*c[j] }",
         "f16[2] f16[2] f32[2] f32[9] u8[2] i64[2]", "f16[2] f32[2]"},
        {"backward f(x, w, c: f32[], i, j) { x*w*c[i]*c[j] }",
         "f16[2] f16[2] f32[2] f32[9] u8[2] i64[2]", "f16[2] f32[2]"},
        {"f(x: T, y: T, z) -> (T, T) { x + y, z }", "i8[2] i8[2] f32[2]", "i8[2] i8[2]"},
        {"f(x) -> f4e2m1 { x }", "f32[3, 8]", "f4e2m1[3, 4]"},
        {"f(q, s per 32) -> f16 { q*s }", "i4[3, 32] f8e8m0[3, 2]", "f16[3, 64]"},
        {"f(e: T[] per column, i: i32 per row) -> T { e[i] }", "f16[9, 4] i32[2, 3]",
         "f16[2, 3, 4]"},
        {"f(x: T, slot per row) -> T[slot] { x }", "f16[3, 4] i64[3]", "f16[count, 4]"},
        {"f(a, b) { interleave(a, b) }", "f32[3, 4] f32[4]", "f32[3, 8]"},
        {"f(sum, per, row) { max(sum, per) + row }", "f32[2] f32[2] f32[2]", "f32[2]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *got = outputs_of(cases[i][0], cases[i][1]);
        cr_expect(strcmp(got, cases[i][2]) == 0, "%s on %s: %s", cases[i][0], cases[i][1], got);
    }
}

// try_launch checks that nothing is written.
Test(shapes, a_wrong_one_is_named_with_the_one_wanted) {
    static const char *const cases[][5] = {
        {rms, "f32[2, 5] f32[4]", "f32[2, 5]", "'w'", "[5]"},
        {rms, "f32[2, 5] f32[1]", "f32[2, 5]", "'w'", "[5]"},
        {rms, "f32[2, 5] f32[2, 5]", "f32[2, 5]", "'w'", "[5]"},
        {rms, "f32[2, 5] f32[5]", "f32[2, 4]", "'y'", "[2, 5]"},
        {rms, "f32[2, 5] f32[5]", "f32[5]", "'y'", "[2, 5]"},
        {rms, "f32[2, 5] f32[5]", "f16[2, 5]", "'y'", "f32"},
        {loss, "f32[2, 5] i64[5]", "f32[2]", "'t'", "[2]"},
        {loss, "f32[2, 5] i64[2, 5]", "f32[2]", "'t'", "[2]"},
        {loss, "f32[2, 5] i64[2]", "f32[2, 5]", "'y'", "[2]"},
        {loss, "f32[2, 5] i32[2]", "f32[2]", "'t'", "i64"},
        {glu8, "f32[2, 7]", "f8e4m3[2, 3] f32[2, 1]", "'x'", "even"},
        {glu8, "f32[2, 600]", "f8e4m3[2, 600] f32[2, 3]", "'y0'", "[2, 300]"},
        {glu8, "f32[2, 600]", "f8e4m3[2, 300] f32[2, 2]", "'y1'", "[2, 3]"},
        {"f(x) { a, b = halves(x); a, sum(x, per 4) }", "f32[12]", "f32[6] f32[3]", "'x'",
         "a multiple of 4"},
        {"f(x, s per 4) { x*s }", "f32[2, 9] f32[2, 2]", "f32[2, 9]", "'s'", "[2, 3]"},
        {"f(x, s per tensor) { x*s }", "f32[2, 9] f32[2]", "f32[2, 9]", "'s'", "[]"},
        {"f(x) { sum(x, per column) }", "f32[2, 9]", "f32[2]", "'y'", "[9]"},
        {"f(x: T, y: T) { x + y }", "f32[2] f16[2]", "f32[2]", "'y'", "f32"},
        {"f(x) -> u4 { x }", "f32[2, 7]", "u4[2, 4]", "'y'", "even"},
        {"f(x) -> u4 { x }", "f32[2, 8]", "u4[2, 8]", "'y'", "[2, 4], in bytes"},
        {"f(x, c: f32[]) { c[x] }", "u8[4] f32[2, 2]", "f32[4]", "'c'", "[count]"},
        {"f(x, c: f32[] per column, i per row) { x*c[i] }", "f32[2, 4] f32[9, 3] i64[2]",
         "f32[2, 4]", "'c'", "[count, 4]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *c = cases[i];
        request r = {0};
        read_arrays(c[1], r.inputs);
        read_arrays(c[2], r.outputs);
        jit_status status = try_launch(jit_define(c[0]), r).status;
        cr_expect(status == JIT_ERROR_ARGUMENT && strstr(jit_last_error(), c[3]) &&
                      strstr(jit_last_error(), c[4]),
                  "%s on %s -> %s: %s", c[0], c[1], c[2], status ? jit_last_error() : "it ran");
    }
}

Test(shapes, an_output_lies_only_over_an_input_of_its_own_form) {
    request r = {{array_filled(F32, SHAPE(2, 4), 1)}, .over = {1}};
    assert_fails(try_launch(jit_define("f(x) { a, b = pairs(x); concat(a, b) }"), r).status,
                 JIT_ERROR_ARGUMENT, "overlaps 'x'");
}

Test(shapes, one_kernel_serves_every_type) {
    jit_kernel *kernel = jit_define("f(x: T, w per column; k) -> T { T(x*k) + w }");
    const jit_signature *s = jit_signature_of(kernel);
    cr_assert(!s->inputs[0].dtype && !s->inputs[1].dtype && !s->outputs[0].dtype);
    cr_assert(jit_count(NULL, JIT_COMPILES) == 0);
    assert_fails(jit_prepare(kernel), JIT_ERROR_ARGUMENT, "jit_for_types");
    request r = {{ROW(F64, 1, 2), ROW(F16, 0, 0.5)}, .scalars = {jit_real(0.1)}};
    EXPECT(try_launch(kernel, r).at[0], 0, 0.1, 0.2 + 0.5);
    r.inputs[0] = ROW(I16, 15, 2049);
    EXPECT(try_launch(kernel, r).at[0], 0, 1, 204);

    jit_kernel *closed = jit_for_types(kernel, (jit_dtype[]){I16, F16}, 2);
    cr_assert(closed == jit_define("f(x: i16, w: f16 per column; k) -> i16 { i16(x*k) + w }"));
    cr_assert(jit_signature_of(closed)->scalars[0].dtype == F32);
    s = jit_signature_of(jit_define("f(x, y: f16) -> u32 { bitcast(x, u32) }"));
    cr_assert(!s->inputs[0].dtype && s->inputs[1].dtype == F16);
    cr_assert(!jit_for_types(kernel, (jit_dtype[]){I16}, 1));
}

Test(shapes, a_bare_expression_may_reduce) {
    float values[] = {1, 3, 8, 0}, *x = jit_alloc(sizeof values);
    assert_ok(jit_copy(x, values, sizeof values));
    assert_ok(jit_apply(jit_unary("x - mean(x)", F32), x, x, 3, NULL));
    assert_ok(jit_copy(values, x, sizeof values));
    cr_assert(values[0] == -3 && values[1] == -1 && values[2] == 4 && values[3] == 0);
    assert_ok(jit_free(x));
}

static const char *repeated(const char *start, const char *part, int count, const char *end) {
    for (int i = 0; i < count; i++)
        start = formatted("%s%s", start, part);
    return formatted("%s%s", start, end);
}

Test(shapes, bad_text_is_refused_with_its_mend) {
    const char *const cases[][2] = {
        {"f(x) { amax(x) }", "max(abs(v))"},
        {"f(x) { sum(x, -1) }", "sum(v, per column)"},
        {"f(x) { sum(x, dim=-1) }", "sum(v, per column)"},
        {"f(x) { torch.var(x) }", "var(v, per tensor)"},
        {"f(x) { sum(sum(x)) }", "nothing to run over"},
        {"f(x; s) { x + sum(s) }", "nothing to run over"},
        {"f(x per column) { sum(x, per column) }", "nothing to run over"},
        {"f(x per 32) { sum(x, per 8) }", "nothing to run over"},
        {"f(x) { sum(x, per 3) }", "a power of two from 2 to 1024"},
        {"f(x per 2048) { x }", "a power of two from 2 to 1024"},
        {"f(x) { softmax(x, per column) }", "takes a level"},
        {"f(x) -> f32 per row { x }", "is marked per row, but its value is per element"},
        {"f(x) -> f32 per 32 { sum(x) }", "is marked per 32, but its value is per row"},
        {"f(x; s per row) { x }", "a scalar has no level"},
        {"f(x) -> T { x }", "no input has the type T"},
        {"f(x, t: i64) { cross_entropy(x, t) }", "per row"},
        {"f(x) { a, b = halves(x); a + x }", "rows of different lengths"},
        {"f(x) { a, b = halves(x); c, d = halves(a); c }", "only these two lengths"},
        {"f(x, c: f32[]) { x*c }", "c[i]"},
        {"f(x: f32, c: f32[]) { c[x] }", "must be an integer"},
        {"f(i: i32, c: f32[] per column) { c[i] }", "per row"},
        {"f(x) -> f32[slot] { x }", "'slot'"},
        {"f(x: f32) { uniform(x) }", "integers"},
        {"f(x: f32) { bitcast(x, u16) }", "bitcast(bf16(y), u16)"},
        {"backward[c] f(x, c: f32[], i: u8) { x*c[i] }", "a table that is indexed"},
        {"backward f(c: f32[], i: u8) { c[i] }", "a table that is indexed"},
        {repeated("f(x: f32) { ", "x = x/sum(x); ", 48, "x }"), "limit of 47"},
        {repeated("f(x: f32) { ", "x = x/sum(x, per tensor); ", 12, "x }"), "limit of 12"},
        {repeated("f(x: f32) { s = 0; ", "x = x + 1; s += sum(x); ", 257, "s }"), "limit of 256"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        jit_kernel *kernel = jit_define(cases[i][0]);
        cr_expect(!kernel && jit_last_status() == JIT_ERROR_KERNEL &&
                      strstr(jit_last_error(), cases[i][1]),
                  "%.80s: %.300s", cases[i][0], kernel ? "accepted" : jit_last_error());
    }
}
