// Every type to every type. Under the sanitizers this also shows that none is undefined.
#include "oracle/batch.h"
#include "oracle/cases.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>

TestSuite(conversions, .init = sandbox_enter, .fini = sandbox_leave);

enum { TYPES = JIT_U64, MOST = 1 << 16 };

// A kernel with one output of each type, in the order of jit_dtype.
static const char *to_every_type(jit_dtype from, bool cast) {
    const char *outputs = "", *values = "";
    for (jit_dtype to = JIT_F16; to <= JIT_U64; to++) {
        const char *name = jit_dtype_name(to), *comma = to < JIT_U64 ? "," : "";
        outputs = formatted("%s%s%s", outputs, name, comma);
        values = formatted("%s%s(x)%s", values, cast ? name : "", comma);
    }
    return formatted("f(x: %s) -> (%s) { %s }", jit_dtype_name(from), outputs, values);
}

static long double converted(long double value, jit_dtype from, jit_dtype to, bool cast) {
    if (from == to)
        return value;
    if (format_of(to))
        return format_round(format_of(to), value);
    if (to == JIT_BOOL)
        return value != 0;
    if (!format_of(from))
        return value_of(to, code_of(to, value));
    long double range = ldexpl(1, 8 * (int)jit_dtype_size(to));
    long double low = jit_dtype_name(to)[0] == 'i' ? -range / 2 : 0;
    long double whole = cast ? truncl(value) : rintl(value);
    return isnan(value) ? 0 : fminl(fmaxl(whole, low), low + range - 1) + 0.0L;
}

// The value of the type that is nearest to `value`, or a neighbour of that.
static long double beside(jit_dtype type, long double value, int step) {
    if (!format_of(type) && !(fabsl(value) <= 0x1p64L))
        return 0;
    return value_of(type, code_of(type, value) + (uint64_t)step);
}

// A power of two, a half, or a tie between two values of some float format.
static long double draw_edge(uint64_t *seed) {
    const format *f = &formats[random_next(seed) % (FORMAT_COUNT - 1)];
    long double value = format_decode(f, random_next(seed) >> (64 - f->bits));
    long double whole =
        format_round(f, ldexpl(1 + random_unit(seed), (int)random_between(seed, 8, 63)));
    const long double edges[] = {ldexpl(1, (int)random_between(seed, 0, 64)),
                                 (long double)random_between(seed, 0, 520) / 2,
                                 value + format_ulp(f, value) / 2,
                                 whole + format_ulp(f, whole) / 2,
                                 format_largest(f) + format_ulp(f, INFINITY) / 2,
                                 format_ulp(f, 0) * (long double)random_between(seed, 0, 5) / 2,
                                 random_next(seed) % 2 ? INFINITY : NAN};
    return edges[random_next(seed) % COUNT_OF(edges)] * (random_next(seed) % 2 ? 1 : -1);
}

static size_t make_inputs(jit_dtype from, long double *inputs) {
    size_t size = jit_dtype_size(from), all = from == JIT_BOOL ? 2
                                              : size <= 2      ? 1U << 8 * size
                                                               : MOST / 2;
    size_t count = size_cap(all);
    uint64_t seed = from;
    for (size_t i = 0; i < count; i++)
        inputs[i] = size <= 2 ? value_of(from, i * all / count)
                              : beside(from, draw_edge(&seed), (int)(i % 3) - 1);
    return count;
}

static void check_conversions(jit_dtype from, bool cast) {
    static long double inputs[MOST], outputs[TYPES * MOST];
    size_t count = make_inputs(from, inputs);
    run_values(kernel_of(to_every_type(from, cast), JIT_NO_DTYPE), inputs, outputs, count, NULL);
    for (size_t i = 0; i < TYPES * count; i++) {
        jit_dtype to = (jit_dtype)(JIT_F16 + i / count);
        long double expected = converted(inputs[i % count], from, to, cast);
        if (!is_same(outputs[i], expected))
            cr_assert_fail("%s %La to %s: %La, not %La", jit_dtype_name(from), inputs[i % count],
                           jit_dtype_name(to), outputs[i], expected);
    }
}

static void check_sources(jit_dtype first, jit_dtype last, bool cast) {
    static batch b;
    for (jit_dtype from = first; from <= last; from++)
        batch_add(&b, to_every_type(from, cast), JIT_NO_DTYPE);
    batch_compile(&b);
    for (jit_dtype from = first; from <= last; from++)
        check_conversions(from, cast);
}

Test(conversions, stored_floats_round_to_even_and_saturate) {
    check_sources(JIT_F16, JIT_F64, false);
}

Test(conversions, f8_is_one_format_on_every_target) {
    check_sources(JIT_F8E4M3, JIT_F8E5M2FNUZ, false);
}

Test(conversions, integers_wrap_or_round_once) {
    check_sources(JIT_BOOL, JIT_U64, false);
}

Test(conversions, a_written_cast_truncates) {
    check_sources(JIT_F32, JIT_F64, true);
}

Test(conversions, a_copy_keeps_every_bit) {
    enum { COUNT = 4096 };
    static uint64_t in[COUNT], out[COUNT];
    static batch b;
    for (jit_dtype type = JIT_F16; type <= JIT_U64; type++)
        batch_add(&b, "copy(x)", type);
    batch_compile(&b);
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++) // with NaNs of both kinds in each wide format
        in[i] = random_next(&seed) | (i % 4 ? 0 : 0x7ff000007f800000);
    for (jit_dtype type = JIT_F16; type <= JIT_U64; type++) {
        size_t count = size_cap(COUNT);
        run_dense(NULL, jit_unary("copy(x)", type), (const void *[]){in}, (void *[]){out}, count,
                  NULL);
        cr_assert_arr_eq(in, out, count * jit_dtype_size(type), "%s", jit_dtype_name(type));
    }
}
