// Whether a job that moves so many bytes should pass the caches by, since they cannot hold it.
#define STREAMS(bytes) (STREAMED_BYTES && (i64)(bytes) > STREAMED_BYTES)

DEVICE u64 divide_long(u64 item, u64 multiplier, u32 shift) {
    return (high_product(item, multiplier) + item) >> shift;
}

// Two lanes whose numbers differ by `flip` each offer a value. For each lane, swap_ gives one of
// the two and keep_ the other, in either order.
// @each exchanges
DEVICE i32 $move_i32(i32 value, u32 flip) {
    return $move_u32(value, flip);
}

DEVICE f32 $move_f32(f32 value, u32 flip) {
    return f32_from_bits($move_u32(bits_of_f32(value), flip));
}

DEVICE u64 $move_u64(u64 value, u32 flip) {
    return (u64)$move_u32(value >> 32, flip) << 32 | $move_u32(value, flip);
}

DEVICE i64 $move_i64(i64 value, u32 flip) {
    return $move_u64(value, flip);
}

DEVICE f64 $move_f64(f64 value, u32 flip) {
    return f64_from_bits($move_u64(bits_of_f64(value), flip));
}

// @end
// NaN if either is.
DEVICE f32 larger_f32(f32 a, f32 b) {
#ifdef NATIVE_LARGER
    return native_larger(a, b);
#elif IS_CPU // with no branch, where it is not vectorised
    return f32_from_bits(bits_of_f32(a > b ? a : b) | (0 - (u32)(a != a)));
#else
    return (a > b) | (a != a) ? a : b;
#endif
}

DEVICE f32 at_least(f32 x, f32 bound) {
#ifdef MAXIMUM_KEEPS_NAN
    return native_larger(x, bound);
#else
    return x <= bound ? bound : x;
#endif
}

// larger_f32, for values that are -inf or have no sign. Their bits are in the same order as they
// are.
DEVICE f32 larger_magnitude(f32 a, f32 b) {
#ifdef MAXIMUM_KEEPS_NAN
    return native_larger(a, b);
#else
    i32 first = bits_of_f32(a), second = bits_of_f32(b);
    return f32_from_bits(first > second ? first : second);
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
