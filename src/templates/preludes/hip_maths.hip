#define BUILTIN(name) __builtin_##name

DEVICE f32 quick_exp2(f32 x) {
#if __has_builtin(__builtin_amdgcn_exp2f)
    return __builtin_amdgcn_exp2f(x);
#else
    return __builtin_exp2f(x); // the bare instruction, in compilers without the builtin above
#endif
}

DEVICE f32 quick_rcp(f32 x) {
    return __builtin_amdgcn_rcpf(x);
}

#define NATIVE_F16
DEVICE f32 native_from_f16(f16 bits) {
    return __builtin_bit_cast(_Float16, bits);
}

DEVICE f16 native_to_f16(f32 value) {
    // Without this a product and its narrowing become v_fma_mixlo_f16, which turns -0 into +0.
    asm("" : "+v"(value));
    return __builtin_bit_cast(f16, (_Float16)value);
}
