#include "cli/elements.h"

#include <math.h>
#include <string.h>

// The kernels' own conversions, compiled for the host.
#define DEVICE __attribute__((unused)) static inline
#define abs_f64 fabs
#define abs_f32 fabsf
#define fma_f32 fmaf
// clang-format off
#include "templates/preludes/types.hip"
#include "templates/preludes/bits.hip"
#include "templates/preludes/convert.hip"
// clang-format on

#define NARROW_FLOATS(X)                                                                           \
    X(F16, f16)                                                                                    \
    X(BF16, bf16)                                                                                  \
    X(F8E4M3, f8e4m3)                                                                              \
    X(F8E5M2, f8e5m2)                                                                              \
    X(F8E4M3FNUZ, f8e4m3fnuz)                                                                      \
    X(F8E5M2FNUZ, f8e5m2fnuz)                                                                      \
    X(F8E8M0, f8e8m0)                                                                              \
    X(F4E2M1, f4e2m1)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are the low bytes of a word");

static uint64_t bits_at(const char *element, jit_dtype type) {
    uint64_t bits = 0;
    memcpy(&bits, element, types[type].size);
    return bits;
}

double element_real(const char *element, jit_dtype type) {
    uint64_t bits = bits_at(element, type);
    switch (type) {
#define WIDEN(id, name)                                                                            \
    case JIT_##id:                                                                                 \
        return from_##name((name)bits);
        NARROW_FLOATS(WIDEN)
    case JIT_F32:
        return f32_from_bits((u32)bits);
    default:
        return f64_from_bits(bits);
    }
}

static uint64_t real_bits(jit_dtype type, double value) {
    switch (type) {
#define NARROW(id, name)                                                                           \
    case JIT_##id:                                                                                 \
        return to_##name(odd_from_f64(value));
        NARROW_FLOATS(NARROW)
    case JIT_F32:
        return bits_of_f32((f32)value);
    default:
        return bits_of_f64(value);
    }
}

void element_set_real(char *element, jit_dtype type, double value) {
    uint64_t bits = real_bits(type, value);
    memcpy(element, &bits, types[type].size);
}

uint64_t element_integer(const char *element, jit_dtype type) {
    uint64_t bits = bits_at(element, type);
    if (type == JIT_BOOL)
        return bits != 0;
    return types[type].kind == KIND_SIGNED && bits > type_max(type) ? bits | ~type_max(type) : bits;
}
