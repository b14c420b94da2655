// The 4-bit types and f8e8m0, on all their values.
#include "rows/arrays.h"

TestSuite(narrow, .init = sandbox_enter, .fini = sandbox_leave);

static const long double magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

static long double value_of(jit_dtype type, unsigned code) {
    if (type == JIT_F4E2M1)
        return code & 8 ? -magnitudes[code & 7] : magnitudes[code];
    return type == JIT_I4 && code & 8 ? (int)code - 16 : (int)code;
}

static array every_byte(jit_dtype type) {
    array bytes = array_filled(type, SHAPE(2, 128), 0);
    for (int i = 0; i < 256; i++)
        bytes.at[i] = i;
    return bytes;
}

static void every_pair_is_read_and_written(unsigned wave) {
    const char *kernel = "f(a: f4e2m1, b: i4, c: u4) -> (f32, f32, f32, f4e2m1, i4, u4) "
                         "{ a, b, c, -a, -b, c + 1 }";
    request r = {{every_byte(JIT_F4E2M1), every_byte(JIT_I4), every_byte(JIT_U4)}, .seed = wave};
    for (r.placing = DENSE; r.placing <= SCATTERED; r.placing++) {
        results got = launch_text(kernel, r);
        for (unsigned i = 0; i < 512; i++) {
            unsigned shift = i % 2 * 4, code = i / 2 >> shift & 15;
            const unsigned changed[] = {code ^ 8, -code & 15, (code + 1) & 15};
            for (int k = 0; k < 3; k++) {
                long double wanted = value_of(r.inputs[k].dtype, code), read = got.at[k].at[i];
                cr_assert(read == wanted && !signbit(read) == !signbit(wanted), "%d: %u", k, i);
                cr_assert(((unsigned)got.at[3 + k].at[i / 2] >> shift & 15) == changed[k], "%d: %u",
                          k, i);
            }
        }
    }
}
TEST_WITH_WAVES(narrow, every_pair_is_read_and_written)

static unsigned nearest_f4(long double x) {
    unsigned best = 0;
    for (unsigned code = 1; code < 8; code++) {
        long double middle = (magnitudes[code - 1] + magnitudes[code]) / 2;
        best = fabsl(x) > middle || (fabsl(x) == middle && code % 2 == 0) ? code : best;
    }
    return best | (signbit(x) ? 8 : 0);
}

Test(narrow, floats_round_to_even_and_saturate) {
    const char *kernel = "f(x) -> (f4e2m1, i4, u4, f32) { x, x, x, f4e2m1(x) }";
    EXPECT(LAUNCH(kernel, ROW(F32, .25, .75, 1.25, 1.75, 2.5, 3.5, 5, INFINITY)).at[3], 0, 0, 1, 1,
           2, 2, 4, 4, 6);
    array x = array_filled(F32, SHAPE(3 * 160), 0);
    for (int i = 0; i < x.count; i++) {
        float step = (float)(i / 3 - 80) / 4; // NOLINT(bugprone-integer-division)
        x.at[i] = i % 3 == 0 ? step : nextafterf(step, i % 3 == 1 ? 99 : -99);
    }
    x.at[0] = -INFINITY, x.at[1] = 1e30;
    results got = LAUNCH(kernel, x);
    for (int i = 0; i < x.count; i++) {
        long double whole = rintl(x.at[i]);
        const int codes[] = {(int)nearest_f4(x.at[i]), (int)fminl(fmaxl(whole, -8), 7) & 15,
                             (int)fminl(fmaxl(whole, 0), 15)};
        for (int k = 0; k < 3; k++)
            cr_assert(((int)got.at[k].at[i / 2] >> i % 2 * 4 & 15) == codes[k], "%d: %Lg", k,
                      x.at[i]);
        cr_assert(got.at[3].at[i] == value_of(JIT_F4E2M1, nearest_f4(x.at[i])));
    }
}

// The codes are those that PyTorch 2.13 gives for float8_e8m0fnu.
Test(narrow, f8e8m0_converts_as_in_pytorch) {
    const char *kernel = "f(code: u8, x: f32) -> (f32, u8) "
                         "{ bitcast(code, f8e8m0), bitcast(f8e8m0(x), u8) }";
    array codes = every_byte(U8), powers = array_filled(F32, codes.shape, NAN);
    for (int i = 0; i < 255; i++)
        powers.at[i] = ldexpl(1, i - 127);
    results got = LAUNCH(kernel, codes, powers);
    for (int i = 0; i < 255; i++)
        cr_assert(got.at[0].at[i] == powers.at[i] && got.at[1].at[i] == i, "%d", i);
    cr_assert(isnan(got.at[0].at[255]) && got.at[1].at[255] == 255);
    got = LAUNCH(
        kernel, ROW(U8, 0),
        ROW(F32, 0, 1e-45, 0x1.2p-127, 1.4999999, 1.5, 3, -4, 0x1.7p127, 0x1.8p127, INFINITY));
    EXPECT(got.at[1], 0, 0, 0, 1, 127, 128, 129, 129, 254, 255, 255);
}

static void mxfp4_goes_there_and_back(unsigned wave) {
    uint64_t seed = wave;
    array x = array_filled(BF16, SHAPE(3, 200), 0);
    for (int64_t i = 0; i < x.count; i++) {
        int group = (int)(i / 200 + i % 200 / 32);
        long double value = i % 200 % 32 == 5 ? 6 : value_of(JIT_F4E2M1, random_next(&seed) % 16);
        x.at[i] = ldexpl(value, 3 * group - 9);
    }
    results packed = LAUNCH("f(x) -> (f4e2m1, f8e8m0 per 32) "
                            "{ s = exp2(floor(log2(max(abs(x), per 32))) - 2); x/s, s }",
                            x);
    expect_shape(packed.at[0], JIT_F4E2M1, SHAPE(3, 100));
    expect_shape(packed.at[1], JIT_F8E8M0, SHAPE(3, 7));
    expect_array("MXFP4",
                 LAUNCH("f(q, s per 32) -> bf16 { q*s }", packed.at[0], packed.at[1]).at[0], x, 0);
}
TEST_WITH_WAVES(narrow, mxfp4_goes_there_and_back)

Test(narrow, pairs_of_nibbles_may_be_cut_picked_and_slotted) {
    request r = {{ARRAY(JIT_U4, SHAPE(2, 2), 0x21, 0x43, 0x65, 0x87), ROW(I32, 1, 0),
                  ARRAY(JIT_U4, SHAPE(2, 2), 0xa9, 0xcb, 0xed, 0x0f)},
                 {[2] = array_filled(JIT_U4, SHAPE(3, 2), 0x11)}};
    results got = launch_text("f(q: u4, i per row, t: u4[] per column) -> (u4, u8, u4[i]) "
                              "{ a, b = halves(q); concat(b, a), t[i], q }",
                              r);
    EXPECT(got.at[0], 0, 0x43, 0x21, 0x87, 0x65);
    EXPECT(got.at[1], 0, 13, 14, 15, 0, 9, 10, 11, 12);
    EXPECT(got.at[2], 0, 0x65, 0x87, 0x21, 0x43, 0x11, 0x11);
    got = LAUNCH("f(q: u4) -> (u4, u8) { a, b = pairs(q); interleave(b, a), a }", r.inputs[0]);
    EXPECT(got.at[0], 0, 0x12, 0x34, 0x56, 0x78);
    EXPECT(got.at[1], 0, 1, 3, 5, 7);
}

Test(narrow, bitcast_reads_the_bits) {
    results got = LAUNCH("f(x: f32, n: i16) -> (u32, u16, f32) "
                         "{ bitcast(x, u32), bitcast(bf16(x), u16), bitcast(n, f16) }",
                         ROW(F32, -1.5, 1.00390625 + 0x1p-20), ROW(I16, 0x3c00, -0x4000));
    EXPECT(got.at[0], 0, 0xbfc00000, 0x3f808008);
    EXPECT(got.at[1], 0, 0xbfc0, 0x3f81);
    EXPECT(got.at[2], 0, 1, -2);
}
