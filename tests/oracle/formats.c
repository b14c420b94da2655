#include "oracle/formats.h"

#include <math.h>
#include <string.h>

const format formats[FORMAT_COUNT] = {
    {JIT_F8E4M3, 8, 3, 7, ONE_NAN},  {JIT_F8E5M2, 8, 2, 15, IEEE},
    {JIT_F8E4M3FNUZ, 8, 3, 8, FNUZ}, {JIT_F8E5M2FNUZ, 8, 2, 16, FNUZ},
    {JIT_F16, 16, 10, 15, IEEE},     {JIT_BF16, 16, 7, 127, IEEE},
    {JIT_F32, 32, 23, 127, IEEE},    {JIT_F64, 64, 52, 1023, IEEE},
};

const format *format_of(jit_dtype type) {
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (formats[i].type == type)
            return &formats[i];
    return NULL;
}

static uint64_t sign_bit(const format *f) {
    return 1ULL << (f->bits - 1);
}

static uint64_t largest_code(const format *f) {
    return sign_bit(f) - 1 - (f->specials == IEEE ? 1ULL << f->fraction : f->specials == ONE_NAN);
}

long double format_decode(const format *f, uint64_t code) {
    uint64_t magnitude = code & (sign_bit(f) - 1), unit = 1ULL << f->fraction;
    int exponent = (int)(magnitude / unit);
    long double value =
        ldexpl(magnitude % unit + (exponent ? unit : 0), MAX(exponent, 1) - f->bias - f->fraction);
    if (magnitude > largest_code(f))
        value = f->specials == IEEE && magnitude % unit == 0 ? INFINITY : NAN;
    if (f->specials == FNUZ && code == sign_bit(f))
        return NAN;
    return code & sign_bit(f) ? -value : value;
}

long double format_largest(const format *f) {
    return format_decode(f, largest_code(f));
}

static int exponent_of(const format *f, long double value) {
    int highest = (int)(largest_code(f) >> f->fraction) - f->bias;
    return value == 0 ? 1 - f->bias : MAX(MIN(ilogbl(value), highest), 1 - f->bias);
}

long double format_ulp(const format *f, long double value) {
    return ldexpl(1, exponent_of(f, value) - f->fraction);
}

// The magnitude at which values stop: the largest, or the step past it that stands for infinity.
static long double ceiling_of(const format *f) {
    long double largest = format_largest(f);
    return f->bits == 8 ? largest : largest + format_ulp(f, largest);
}

uint64_t format_encode(const format *f, long double value) {
    if (isnan(value))
        return f->specials == FNUZ ? sign_bit(f) : sign_bit(f) - 1;
    long double magnitude = fminl(fabsl(value), ceiling_of(f));
    uint64_t code = (uint64_t)rintl(magnitude / format_ulp(f, magnitude)) +
                    ((uint64_t)(exponent_of(f, magnitude) + f->bias - 1) << f->fraction);
    return signbit(value) && (code || f->specials != FNUZ) ? code | sign_bit(f) : code;
}

long double format_round(const format *f, long double value) {
    return format_decode(f, format_encode(f, value));
}

double format_error(const format *f, long double got, long double exact) {
    if (isnan(got) || isnan(exact))
        return isnan(got) && isnan(exact) ? 0 : INFINITY;
    if (got == exact)
        return 0;
    long double ceiling = ceiling_of(f);
    got = fabsl(got) > ceiling ? copysignl(ceiling, got) : got;
    exact = fabsl(exact) > ceiling ? copysignl(ceiling, exact) : exact;
    return (double)(fabsl(got - exact) / format_ulp(f, exact));
}

uint64_t code_at(const void *array, jit_dtype type, size_t index) {
    uint64_t code = 0;
    memcpy(&code, (const char *)array + index * jit_dtype_size(type), jit_dtype_size(type));
    return code;
}

void code_set(void *array, jit_dtype type, size_t index, uint64_t code) {
    memcpy((char *)array + index * jit_dtype_size(type), &code, jit_dtype_size(type));
}
