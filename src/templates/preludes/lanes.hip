DEVICE u64 divide_long(u64 item, u64 multiplier, u32 shift) {
    return (high_product(item, multiplier) + item) >> shift;
}

// Values of each compute type, from the lane whose number differs by `flip`.
DEVICE i32 swap_i32(i32 value, u32 flip) {
    return swap_u32(value, flip);
}

DEVICE f32 swap_f32(f32 value, u32 flip) {
    return f32_from_bits(swap_u32(bits_of_f32(value), flip));
}

DEVICE u64 swap_u64(u64 value, u32 flip) {
    return (u64)swap_u32(value >> 32, flip) << 32 | swap_u32(value, flip);
}

DEVICE i64 swap_i64(i64 value, u32 flip) {
    return swap_u64(value, flip);
}

DEVICE f64 swap_f64(f64 value, u32 flip) {
    return f64_from_bits(swap_u64(bits_of_f64(value), flip));
}

// NaN if either is.
DEVICE f32 larger_f32(f32 a, f32 b) {
#ifdef NATIVE_LARGER
    return native_larger(a, b);
#else
    return (a > b) | (a != a) ? a : b;
#endif
}

DEVICE f64 larger_f64(f64 a, f64 b) {
    return (a > b) | (a != a) ? a : b;
}

// @each reals
// Kahan's sum. An infinity must not turn what was lost into NaN.
DEVICE void add_carefully_$T($T *sum, $T *lost, $T term) {
    $T mended = term + *lost, next = *sum + mended, missed = mended - (next - *sum);
    *lost = next - next == 0 ? missed : 0;
    *sum = next;
}

// @end
