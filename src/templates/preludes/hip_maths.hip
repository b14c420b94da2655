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

#ifdef CONVERTS_BF16
DEVICE bf16 native_to_bf16(f32 value) {
    return __builtin_bit_cast(bf16, (__bf16)value);
}
#endif

// The f8 instructions use whichever pair of formats the target has, and do not saturate.
#if defined(CONVERTS_FNUZ_F8) || defined(CONVERTS_OCP_F8)
DEVICE f32 native_from_e4m3(u8 bits) {
    return __builtin_amdgcn_cvt_f32_fp8(bits, 0);
}
DEVICE f32 native_from_e5m2(u8 bits) {
    return __builtin_amdgcn_cvt_f32_bf8(bits, 0);
}
DEVICE u8 native_to_e4m3(f32 value, f32 largest, u8 nan) {
    f32 held = __builtin_amdgcn_fmed3f(value, -largest, largest);
    return value != value ? nan : __builtin_amdgcn_cvt_pk_fp8_f32(held, held, 0, false);
}
DEVICE u8 native_to_e5m2(f32 value, f32 largest, u8 nan) {
    f32 held = __builtin_amdgcn_fmed3f(value, -largest, largest);
    return value != value ? nan : __builtin_amdgcn_cvt_pk_bf8_f32(held, held, 0, false);
}
#endif

// exp(x), for an x that is not positive.
DEVICE f32 decay_f32(f32 x) {
    return quick_exp2(x * 1.44269504f);
}

DEVICE f64 decay_f64(f64 x) {
    extern __attribute__((device, const)) f64 vendor_exp(f64) asm("__ocml_exp_f64");
    return vendor_exp(x);
}
