#define BUILTIN(name) name
#define NATIVE_F16

DEVICE f32 quick_exp2(f32 x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE f32 quick_log2(f32 x) {
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE f32 quick_rcp(f32 x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE f64 rough_rcp(f64 x) {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}

DEVICE f32 quick_rsqrt(f32 x) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE f32 quick_sin(f32 x) {
    return __sinf(x);
}

DEVICE f32 quick_cos(f32 x) {
    return __cosf(x);
}

DEVICE f32 product_or_zero(f32 a, f32 b) {
    return (a == 0) | (b == 0) ? 0 : a * b;
}

DEVICE f32 native_from_f16(f16 bits) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

DEVICE f16 native_to_f16(f32 value) {
    f16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

DEVICE u32 native_pack_bf16(f32 low, f32 high) {
    u32 word;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(low), "f"(high));
    return word;
}

// The f8 instructions take pairs. They saturate, and their NaN is 0x7f.
DEVICE f32 native_from_e4m3(u8 bits) {
    u32 pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"((u16)bits));
    return native_from_f16(pair);
}

DEVICE f32 native_from_e5m2(u8 bits) {
    return native_from_f16(bits << 8);
}

// @each layouts
DEVICE u32 native_pack_$layout(f32 a, f32 b, f32 c, f32 d, f32 largest) {
    u32 word;
    asm("{ .reg .b16 low, high;"
        "cvt.rn.satfinite.$layout"
        "x2.f32 low, %2, %1;"
        "cvt.rn.satfinite.$layout"
        "x2.f32 high, %4, %3;"
        "mov.b32 %0, {low, high}; }"
        : "=r"(word)
        : "f"(a), "f"(b), "f"(c), "f"(d));
    return word;
}

// @end
DEVICE void native_unpack_e4m3(f32 *to, u32 word) {
    UNROLLED
    for (int i = 0; i < 4; i += 2) {
        u32 pair;
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"((u16)(word >> 8 * i)));
        to[i] = native_from_f16(pair);
        to[i + 1] = native_from_f16(pair >> 16);
    }
}

DEVICE void native_unpack_e5m2(f32 *to, u32 word) {
    UNROLLED
    for (int i = 0; i < 4; i += 2) {
        u32 pair = pick_bytes(word, 0, 4, i, 4, i + 1);
        to[i] = native_from_f16(pair);
        to[i + 1] = native_from_f16(pair >> 16);
    }
}

#if __CUDA_ARCH__ >= 750
#define NATIVE_BYTES
#endif

// @each bytes
DEVICE u32 native_pack_$T(const f32 *v) {
    u32 word = 0;
    UNROLLED
    for (int i = 2; i >= 0; i -= 2)
        asm("cvt.pack.sat.$ptx.s32.b32 %0, %2, %1, %0;"
            : "+r"(word)
            : "r"(__float2int_rn(v[i])), "r"(__float2int_rn(v[i + 1])));
    return word;
}

// @end
#ifdef MAXIMUM_KEEPS_NAN
#define NATIVE_LARGER
#endif

DEVICE f32 native_larger(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

// exp(x), for an x that is not positive.
DEVICE f32 decay_f32(f32 x) {
    return quick_exp2(x * 1.44269504f);
}

DEVICE f64 decay_f64(f64 x) {
    return exp(x);
}
