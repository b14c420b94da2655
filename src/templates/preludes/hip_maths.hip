#define BUILTIN(name) __builtin_##name
#define NATIVE_F16

// In compilers that lack the first builtin, the second is the bare instruction.
DEVICE f32 quick_exp2(f32 x) {
#if __has_builtin(__builtin_amdgcn_exp2f)
    return __builtin_amdgcn_exp2f(x);
#else
    return __builtin_exp2f(x);
#endif
}

DEVICE f32 quick_log2(f32 x) {
#if __has_builtin(__builtin_amdgcn_logf)
    return __builtin_amdgcn_logf(x);
#else
    return __builtin_log2f(x);
#endif
}

DEVICE f32 quick_rcp(f32 x) {
    return __builtin_amdgcn_rcpf(x);
}

DEVICE f64 rough_rcp(f64 x) {
    return __builtin_amdgcn_rcp(x);
}

DEVICE f32 quick_rsqrt(f32 x) {
    return __builtin_amdgcn_rsqf(x);
}

DEVICE f32 quick_sin(f32 x) {
    return __builtin_sinf(x);
}

DEVICE f32 quick_cos(f32 x) {
    return __builtin_cosf(x);
}

// Direct3D 9's product, in which zero times anything is zero. Clang has no builtin for it.
extern "C" __attribute__((device, const))
f32 legacy_product(f32, f32) asm("llvm.amdgcn.fmul.legacy");
DEVICE f32 product_or_zero(f32 a, f32 b) {
    return legacy_product(a, b);
}

DEVICE f32 native_from_f16(f16 bits) {
    return __builtin_bit_cast(_Float16, bits);
}

DEVICE f16 native_to_f16(f32 value) {
    // Without this a product and its narrowing become v_fma_mixlo_f16, which turns -0 into +0.
    asm("" : "+v"(value));
    return __builtin_bit_cast(f16, (_Float16)value);
}

typedef f32 f32_pair __attribute__((ext_vector_type(2)));

// The compiler does the maths for two values at once only if they end in a vector.
#ifdef PAIRS_F32
#define PAIR_UP(values, count)                                                                     \
    UNROLLED                                                                                       \
    for (int i = 0; i < (count); i += 2) {                                                         \
        f32_pair pair = {values[i], values[i + 1]};                                                \
        asm("" : "+v"(pair));                                                                      \
        values[i] = pair.x, values[i + 1] = pair.y;                                                \
    }
#endif

DEVICE void narrow_f16(void *to, const f32 *from, int count) {
    typedef _Float16 f16_pair __attribute__((ext_vector_type(2)));
    UNROLLED
    for (int i = 0; i < count / 2; i++) {
        f32_pair pair = {from[2 * i], from[2 * i + 1]};
        asm("" : "+v"(pair)); // as in native_to_f16 and PAIR_UP
        ((f16_pair *)to)[i] = __builtin_convertvector(pair, f16_pair);
    }
}

DEVICE u32 native_pack_bf16(f32 low, f32 high) {
#ifdef CONVERTS_BF16
    typedef __bf16 bf16_pair __attribute__((ext_vector_type(2)));
    return __builtin_bit_cast(u32, __builtin_convertvector((f32_pair){low, high}, bf16_pair));
#endif
}

#define NATIVE_LARGER
#ifdef MAXIMUM_KEEPS_NAN
// Clang has builtins for these only from version 20.
extern "C" __attribute__((device, const)) f32 ieee_maximum(f32, f32) asm("llvm.maximum.f32");
extern "C" __attribute__((device, const)) f32 ieee_minimum(f32, f32) asm("llvm.minimum.f32");
#else
#define NATIVE_LARGEST
#endif

// The maximum passes over a NaN, so one comparison for each pair looks for those. A median with
// infinity stands for the first maximum, which the compiler would pad with two more to quiet them.
DEVICE f32 native_largest(const f32 *values, int count) {
    f32 infinity = __builtin_inff(), largest = values[0];
    asm("" : "+s"(infinity));
    bool has_nan = false;
    UNROLLED
    for (int i = 1; i < count; i += 2) {
        f32 larger = __builtin_amdgcn_fmed3f(values[i - 1], values[i], infinity);
        largest = i == 1 ? larger : __builtin_fmaxf(largest, larger);
        has_nan |= __builtin_isunordered(values[i - 1], values[i]);
    }
    return has_nan ? __builtin_nanf("") : largest;
}

DEVICE f32 native_larger(f32 a, f32 b) {
#ifdef MAXIMUM_KEEPS_NAN
    return ieee_maximum(a, b);
#else
    const f32 both[] = {a, b};
    return native_largest(both, 2);
#endif
}

DEVICE f32 saturated(f32 value, f32 largest) {
#ifdef MAXIMUM_KEEPS_NAN
    return ieee_minimum(ieee_maximum(value, -largest), largest);
#else
    return value != value ? value : __builtin_amdgcn_fmed3f(value, -largest, largest);
#endif
}

// The f8 instructions use whichever pair of formats the target has, and do not saturate.
#if defined(CONVERTS_FNUZ_F8) || defined(CONVERTS_OCP_F8)

// @each layouts
DEVICE f32 native_from_$layout(u8 bits) {
    return __builtin_amdgcn_cvt_f32_$amd(bits, 0);
}

DEVICE void native_unpack_$layout(f32 *to, u32 word) {
    f32_pair low = __builtin_amdgcn_cvt_pk_f32_$amd(word, false),
             high = __builtin_amdgcn_cvt_pk_f32_$amd(word, true);
    to[0] = low.x, to[1] = low.y, to[2] = high.x, to[3] = high.y;
}

// The first instruction keeps half of a word, which may be any: naming one spares a move.
DEVICE u32 pack_held_$layout(f32 a, f32 b, f32 c, f32 d) {
    u32 low = __builtin_amdgcn_cvt_pk_$amd_f32(a, b, __builtin_bit_cast(u32, a), false);
    return __builtin_amdgcn_cvt_pk_$amd_f32(c, d, low, true);
}

DEVICE u32 native_pack_$layout(f32 a, f32 b, f32 c, f32 d, f32 largest) {
    return pack_held_$layout(saturated(a, largest), saturated(b, largest), saturated(c, largest),
                             saturated(d, largest));
}

DEVICE u32 native_pack_halved_$layout(const f32 *v, f32 largest) {
    f32 held[4];
    UNROLLED
    for (int i = 0; i < 4; i++)
        held[i] = __builtin_fabsf(v[i]) > largest ? largest : __builtin_fabsf(v[i]);
    f32_pair low = (f32_pair){held[0], held[1]} * 0.5f, high = (f32_pair){held[2], held[3]} * 0.5f;
    return pack_held_$layout(low.x, low.y, high.x, high.y);
}

// @end
#endif

// The median also turns a NaN into one of its bounds.
DEVICE u32 native_pack_f4(const f32 *v) {
    typedef f32 eight __attribute__((ext_vector_type(8)));
    eight held;
    UNROLLED
    for (int i = 0; i < 8; i++)
        held[i] = __builtin_amdgcn_fmed3f(v[i], -6, 6);
#if defined(CONVERTS_F4_EIGHTS)
    return __builtin_amdgcn_cvt_scalef32_pk8_fp4_f32(held, 1);
#elif defined(CONVERTS_F4_PAIRS)
    u32 word = __builtin_bit_cast(u32, v[0]);
    word = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(word, held[0], held[1], 1, 0);
    word = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(word, held[2], held[3], 1, 1);
    word = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(word, held[4], held[5], 1, 2);
    return __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(word, held[6], held[7], 1, 3);
#endif
}

// gfx1250's instruction for this reads its scale from other lanes, which may be inactive.
DEVICE void native_unpack_f4(f32 *to, u32 word) {
#ifdef CONVERTS_F4_PAIRS
    const f32_pair pairs[] = {__builtin_amdgcn_cvt_scalef32_pk_f32_fp4(word, 1, 0),
                              __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(word, 1, 1),
                              __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(word, 1, 2),
                              __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(word, 1, 3)};
    UNROLLED
    for (int i = 0; i < 8; i++)
        to[i] = pairs[i / 2][i % 2];
#endif
}

// exp(x), for an x that is not positive.
DEVICE f32 decay_f32(f32 x) {
    return quick_exp2(x * 1.44269504f);
}

DEVICE f64 decay_f64(f64 x) {
    extern __attribute__((device, const)) f64 vendor_exp(f64) asm("__ocml_exp_f64");
    return vendor_exp(x);
}
