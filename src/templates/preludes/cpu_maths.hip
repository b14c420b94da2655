#define BUILTIN(name) __builtin_##name

// The quick functions flush denormals as a GPU's do, so that a form which is right here is right
// there. They are written out because a library's scalar and vector routines round differently.
DEVICE f32 quick_exp2(f32 x) {
    f32 shifted = x + 0x1.8p23f, f = x - (shifted - 0x1.8p23f);
    f32 p = __builtin_fmaf(f, 1.5403530e-4f, 1.3400432e-3f);
    p = __builtin_fmaf(p, f, 9.6182375e-3f);
    p = __builtin_fmaf(p, f, 5.5503272e-2f);
    p = __builtin_fmaf(p, f, 2.4022650e-1f);
    p = __builtin_fmaf(p, f, 6.9314721e-1f);
    p = __builtin_fmaf(p, f, 1);
    f32 scaled = f32_from_bits(bits_of_f32(p) + (bits_of_f32(shifted) << 23));
    return x < -126 ? 0 : x < 128 ? scaled : x + __builtin_inff();
}

DEVICE f32 quick_rcp(f32 x) {
    f32 r = 1 / x;
    return __builtin_fabsf(r) < 0x1p-126f ? r * 0 : r;
}
