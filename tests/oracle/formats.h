// The float formats, from their definitions. Values are long doubles, which hold them all.
#pragma once

#include "base/common.h"
#include "hipjit.h"

typedef struct {
    jit_dtype type;
    int bits, fraction, bias;
    enum { IEEE, ONE_NAN, FNUZ } specials; // the last two have no infinity
} format;

enum { FORMAT_COUNT = 8 };
extern const format formats[FORMAT_COUNT];
const format *format_of(jit_dtype type);

long double format_largest(const format *f);
// The gap between the format's values at this magnitude.
long double format_ulp(const format *f, long double value);
long double format_decode(const format *f, uint64_t code);
// To nearest even. The 8-bit formats saturate.
uint64_t format_encode(const format *f, long double value);
long double format_round(const format *f, long double value);

// How many ULPs `got` is from `exact`. Past the largest value, infinity is one more step. A NaN is
// infinitely far from anything but a NaN.
double format_error(const format *f, long double got, long double exact);

// An element of any type, as bits.
uint64_t code_at(const void *array, jit_dtype type, size_t index);
void code_set(void *array, jit_dtype type, size_t index, uint64_t code);
