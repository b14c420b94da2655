// A GPU converts a sweep's vectors a word at a time, with other instructions than one value gets.
#include "oracle/formats.h"
#include "rows/arrays.h"

TestSuite(packing, .init = sandbox_enter, .fini = sandbox_leave);

static const jit_dtype f8_types[] = {JIT_F8E4M3, JIT_F8E5M2, JIT_F8E4M3FNUZ, JIT_F8E5M2FNUZ};

// Both kernels give x, and x with its pairs swapped. The scale makes them sweeps with wide vectors.
static results convert(array x, jit_dtype to, placing placed) {
    const char *name = jit_dtype_name(to);
    array ones = array_filled(F32, SHAPE(x.count / 16), 1);
    request r = {{x, ones}, .placing = placed};
    results got = launch_text(formatted("f(x, s per 16) -> %s { x*s }", name), r);
    got.at[1] =
        launch_text(formatted("f(x, s per 16) -> %s { a, b = pairs(x*s); interleave(b, a) }", name),
                    r)
            .at[0];
    return got;
}

static void expect_converted(array x, jit_dtype to,
                             long double (*rounded)(jit_dtype, long double)) {
    for (placing placed = DENSE; placed <= SHIFTED; placed++) {
        results got = convert(x, to, placed);
        for (int64_t i = 0; i < 2 * x.count; i++) {
            long double input = x.at[i / 2], wanted = rounded(to, input);
            long double value = got.at[i % 2].at[i / 2 ^ i % 2];
            cr_assert(isnan(wanted) ? isnan(value)
                                    : value == wanted && !signbit(value) == !signbit(wanted),
                      "%s %La to %s: %La, not %La", jit_dtype_name(x.dtype), input,
                      jit_dtype_name(to), value, wanted);
        }
    }
}

static long double to_float(jit_dtype type, long double value) {
    return format_round(format_of(type), value);
}

static long double to_byte(jit_dtype type, long double value) {
    long double low = type == JIT_I8 ? -128 : 0;
    return isnan(value) ? 0 : fminl(fmaxl(rintl(value), low), low + 255) + 0.0L;
}

// Each of 256 values with the floats on either side of it, and then some that no format holds.
static array around(const long double *middles) {
    static const float far[] = {INFINITY, -INFINITY, NAN,  -NAN,  3.4e38F, -3.4e38F,
                                1e-45F,   -1e-45F,   0.0F, -0.0F, 1e-30F,  -1e-30F,
                                1e9F,     -1e9F,     NAN,  1};
    array x = array_filled(F32, SHAPE(3 * 256 + COUNT_OF(far)), 0);
    for (int i = 0; i < 256; i++) {
        x.at[3 * i] = (float)middles[i];
        x.at[3 * i + 1] = nextafterf((float)middles[i], INFINITY);
        x.at[3 * i + 2] = nextafterf((float)middles[i], -INFINITY);
    }
    for (size_t i = 0; i < COUNT_OF(far); i++)
        x.at[3 * 256 + i] = far[i];
    return x;
}

static void check_ties(jit_dtype type) {
    const format *f = format_of(type);
    long double ties[256];
    for (unsigned i = 0; i < 256; i++) {
        long double value = format_decode(f, f->bits == 8 ? i : i * 257);
        ties[i] = isfinite(value) ? value + copysignl(format_ulp(f, value) / 2, value) : value;
    }
    expect_converted(around(ties), type, to_float);
}

Test(packing, floats_round_to_even_at_every_tie) {
    for (size_t i = 0; i < COUNT_OF(f8_types); i++)
        check_ties(f8_types[i]);
    check_ties(JIT_BF16);
    check_ties(JIT_F16);
}

Test(packing, bytes_round_to_even_and_saturate) {
    long double ties[256];
    for (int i = 0; i < 256; i++)
        ties[i] = i - 128.5L + (i % 4 == 3 ? 128 : 0);
    expect_converted(around(ties), JIT_I8, to_byte);
    expect_converted(around(ties), JIT_U8, to_byte);
}

Test(packing, every_finite_f8_and_nan_is_widened) {
    for (size_t i = 0; i < COUNT_OF(f8_types); i++) {
        array codes = array_filled(f8_types[i], SHAPE(256), 0);
        for (unsigned code = 0; code < 256; code++) // an array cannot hold f8e5m2's infinities
            codes.at[code] = to_float(f8_types[i], format_decode(format_of(f8_types[i]), code));
        expect_converted(codes, JIT_F32, to_float);
    }
}

// The second output is converted a value at a time.
Test(packing, f4_is_as_single_values_are) {
    long double steps[256];
    for (int i = 0; i < 256; i++)
        steps[i] = (i - 128) / 16.0L;
    array x = around(steps);
    results got = LAUNCH("f(x, s per 16) -> (f4e2m1, f32) { x*s, f4e2m1(x*s) }", x,
                         array_filled(F32, SHAPE(x.count / 16), 1));
    array back = LAUNCH("f(q, s per 16) -> f32 { q*s }", got.at[0],
                        array_filled(F32, SHAPE(x.count / 16), 1))
                     .at[0];
    for (int64_t i = 0; i < x.count; i++)
        cr_assert(isnan(x.at[i])
                      ? fabsl(back.at[i]) == 6
                      : back.at[i] == got.at[1].at[i] && !signbit(back.at[i]) == !signbit(x.at[i]),
                  "%La gives %La", x.at[i], back.at[i]);
}

// Magnitudes are compared as integers, and a vector's NaNs are looked for apart from its maximum.
static void a_maximum_keeps_a_nan_from_any_place(unsigned wave) {
    enum { ROWS = 10, COLUMNS = 256 };
    uint64_t seed = wave;
    array x = array_random(BF16, SHAPE(ROWS, COLUMNS), &seed);
    for (int row = 0; row < ROWS; row++) {
        x.at[row * COLUMNS + (row * 25 + 100) % COLUMNS] = row % 2 ? -INFINITY : 3;
        x.at[row * COLUMNS + row * 25] = row > 7 ? -5 : row % 2 ? NAN : -NAN;
    }
    results got = LAUNCH("f(x) -> (f32, f32) { max(x), max(abs(x)) }", x);
    for (int row = 0; row < 8; row++)
        cr_assert(isnan(got.at[0].at[row]) && isnan(got.at[1].at[row]), "row %d", row);
    cr_assert(got.at[0].at[8] == 3 && got.at[1].at[8] == 5 && got.at[1].at[9] == INFINITY);
}
TEST_WITH_WAVES(packing, a_maximum_keeps_a_nan_from_any_place)
