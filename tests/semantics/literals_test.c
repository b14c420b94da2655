// A literal has one value, a float function gives a float, and Python's spellings mean what they do
// there.
#include "oracle/cases.h"
#include "support/sandbox.h"

#include <math.h>

TestSuite(literals, .init = sandbox_enter, .fini = sandbox_leave);

#define TO_F32(from, body) "f(x: " from ") -> f32 { " body " }", 0

Test(literals, an_f_spelling_is_a_float_function) {
    CHECK_CASES(
        {TO_F32("i32", "powf(10, x)"), {-2}, {0.01}, 2},
        {TO_F32("i32", "powf(10, x)"), {12}, {1e12}, 2}, {TO_F32("i32", "fabsf(x)/2"), {3}, {1.5}},
        {TO_F32("i32", "fabs(x)/2"), {-3}, {1.5}}, {TO_F32("u8", "fmaxf(x, 0)/2"), {3}, {1.5}},
        {TO_F32("i8", "floorf(x)/2"), {3}, {1.5}}, {TO_F32("i32", "fdimf(x, 2)/2"), {3}, {0.5}},
        {TO_F32("i32", "fmodf(x, 0)"), {3}, {NAN}},
        {TO_F32("i32", "fmaf(x, x, 0)"), {65536}, {0x1p32}},
        {TO_F32("i32", "copysignf(x, -1)"), {0}, {-0.0}}, {"x*powf(2, 3)/16", I32, {7}, {4}},
        {"x*pow(2, 3)/16", I32, {7}, {3}});
}

Test(literals, a_quotient_that_a_float_needs_is_a_fraction_everywhere) {
    CHECK_CASES({"a = 1/2; a > 0 ? a*x : x", F32, {4}, {2}}, {"1/2*(x > 0)*x", F32, {1}, {0.5}},
                {"1/2 ? x : 0", F32, {3}, {3}}, {"(x > 0)*(3/4)", F16, {3}, {0.75}},
                {"(x > 0 ? 1 : 3)/2*(x < 9)", F32, {3}, {0.5}},
                {"(f32)(1/2*(x > 0))", F32, {1}, {0.5}}, {"1/2*(beta > 0)*x", F32, {1, 1}, {0.5}},
                {TO_F32("i32", "1/2*x"), {3}, {1.5}}, {TO_F32("i32", "x**(1/2)"), {9}, {3}, 2},
                {"f(x: f32, n: i32) -> (f32, i32) { a = 1/2; a*x, a*n }", 0, {3, 8}, {1.5, 4}});
}

Test(literals, a_quotient_that_stays_among_integers_truncates) {
    CHECK_CASES(
        {"x + 7/2", I32, {1}, {4}}, {"x*(1 << 7/2)", F32, {1}, {8}},
        {"x*(i32)(7/2*2)", F32, {1}, {6}},
        {"f(x: f32, n: i32) -> (f32, i32) { 1/2*x, n + 7/2 }", 0, {3, 1}, {1.5, 4}},
        {TO_F32("u8", "(f32)(x/2)"), {3}, {1}}, {TO_F32("u8", "(i32)(x/2)*1.5"), {3}, {1.5}},
        {TO_F32("u8", "(f32)x/2"), {3}, {1.5}}, {TO_F32("u8", "x/16 & 3"), {250}, {3}},
        {TO_F32("u8", "floor(x/2)"), {3}, {1}}, {TO_F32("i8", "trunc(x/2)"), {-3}, {-1}},
        {TO_F32("u8", "x/2 > 0 ? 1.5 : 0"), {1}, {0}}, {TO_F32("u8", "ldexp(1, x/2)"), {3}, {2}});
}

Test(literals, make_the_number_that_they_stand_for) {
    CHECK_CASES({"x < 2**31", I32, {5}, {1}}, {"x % 2**32", U32, {5}, {5}},
                {TO_F32("u32", "x * 2**-32"), {4e9}, {4e9 / 0x1p32}},
                {"x*pow(2, -1)", I32, {8}, {4}}, {"x < 1 << 40", I32, {5}, {1}},
                {"x < 65536*65536", I32, {5}, {1}}, {"x < 2147483647 + 1", I32, {5}, {1}},
                {"x + 2**40/2**38", I32, {5}, {9}},
                {"x < (x > 0 ? 65536 : 1)*65536", I32, {5}, {1}}, {"2**32 ? x : 0", I32, {5}, {5}},
                {"x & 2**64 - 1", U64, {5}, {5}}, {"x < 2**64", U64, {0x1p64L - 1}, {1}},
                {"x < 2**63", I64, {-5}, {1}}, {"max(x, -2**63)", I64, {-5}, {-5}},
                {"x*(1 << 63)", F32, {1}, {0x1p63}}, {"x*(1 << 70)", F32, {1}, {0x1p70}},
                {"x + (2**24 + 1) % 2", F32, {1}, {2}}, {"x - 10**4", F16, {10000}, {0}},
                {"copysign(x, -0)", F32, {1}, {1}}, {"copysign(x, -4 % 2)", F32, {1}, {1}});
}

Test(literals, stay_negative_beside_an_unsigned_value) {
    CHECK_CASES({"x > -1", U32, {5}, {1}}, {"-1 >= x", U64, {5}, {0}},
                {"max(x, -1)", U32, {5}, {5}}, {"x + sign(-3)", U32, {5}, {4}},
                {"x + -6/2", U64, {5}, {2}}, {"x & ~0x8000000000000000", U64, {0x1p63L + 5}, {5}},
                {"x == -1", U32, {0x1p32 - 1}, {1}});
}

Test(literals, python_with_one_meaning_is_accepted) {
    CHECK_CASES({"np.exp(x) + torch.sigmoid(x) + torch.nn.functional.relu(x)", F32, {0}, {1.5}},
                {"ln(x) + std::abs(x) + np.maximum(x, math.inf > 0)", F32, {1}, {2}},
                {"1 if x < 0 else 2 if x < 5 else 3", F32, {4}, {2}},
                {"x > 0 and not x > 5 or x < -9", F32, {4}, {1}},
                {"y = x; y += 1; y *= 1 + 1; y **= 2; y /= 8; return y", F32, {1}, {2}},
                {"x <<= 2; x |= 1; x", I32, {1}, {5}}, {"~(i32)(x > 0)", I32, {1}, {-2}},
                {"x > 0 & x < 5", F32, {1}, {1}},
                {"f(if: f32, not: f32, and: f32, return: f32) -> f32 { return - (not - if)*and }",
                 0,
                 {1, 3, 4, 9},
                 {1}});
}
