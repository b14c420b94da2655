// A GPU converts a vector a word at a time: narrow_TYPE from f32, and widen_TYPE to it. Each value
// gets the bits that to_TYPE or from_TYPE would give it.
#ifndef PAIR_UP
#define PAIR_UP(values, count)
#endif

DEVICE u32 low_bytes(u32 a, u32 b, u32 c, u32 d) {
    return pick_bytes(pick_bytes(a, b, 0, 4, 0, 4), pick_bytes(c, d, 0, 4, 0, 4), 0, 1, 4, 5);
}

DEVICE u32 pack_bf16(f32 low, f32 high) {
#ifdef CONVERTS_BF16
    return native_pack_bf16(low, high);
#else
    return pick_bytes(round_for_bf16(low), round_for_bf16(high), 2, 3, 6, 7);
#endif
}

DEVICE void narrow_bf16(void *to, f32 *from, int count) {
    PAIR_UP(from, count);
    UNROLLED
    for (int i = 0; i < count / 2; i++)
        ((u32 *)to)[i] = pack_bf16(from[2 * i], from[2 * i + 1]);
}

// The small float that has its sign at the top of `word`, as if all were finite. Shifted to where
// f32 keeps its last exponent bits, it only needs scaling.
DEVICE f32 widen_top(u32 word, int bits, int fraction, int bias) {
    u32 mask = 1u << 31 | ((1u << (bits - 1)) - 1) << (23 - fraction);
    return f32_from_bits((i32)word >> (9 + fraction - bits) & mask) *
           f32_from_bits((254 - bias) << 23);
}

// @each f8s
// An fnuz code is worth half as much as the same OCP code. So a GPU that has only those converts
// half of each magnitude, and then mends the signs and its NaN, which is 0x80.
DEVICE u32 pack_$T(const f32 *v) {
#if $isOcp ? defined(CONVERTS_OCP_F8) : defined(CONVERTS_FNUZ_F8)
    return native_pack_$layout(v[0], v[1], v[2], v[3], $largest);
#elif defined(CONVERTS_FNUZ_F8)
    u32 codes = native_pack_halved_$layout(v, $largest), nans = codes & 0x80808080;
    u32 low = pick_bytes(bits_of_f32(v[0]), bits_of_f32(v[1]), 3, 7, 3, 7),
        high = pick_bytes(bits_of_f32(v[2]), bits_of_f32(v[3]), 3, 7, 3, 7);
    return (codes - (nans >> 7)) | (pick_bytes(low, high, 0, 1, 4, 5) & (nans ^ 0x80808080));
#else
    return low_bytes(to_$T(v[0]), to_$T(v[1]), to_$T(v[2]), to_$T(v[3]));
#endif
}

DEVICE void narrow_$T(void *to, f32 *from, int count) {
    PAIR_UP(from, count);
    UNROLLED
    for (int i = 0; i < count / 4; i++)
        ((u32 *)to)[i] = pack_$T(from + 4 * i);
}

DEVICE void widen_$T(f32 *to, const void *from, int count) {
#if $isOcp ? defined(CONVERTS_OCP_F8) : defined(CONVERTS_FNUZ_F8)
    UNROLLED
    for (int i = 0; i < count / 4; i++)
        native_unpack_$layout(to + 4 * i, ((const u32 *)from)[i]);
#else
    UNROLLED
    for (int i = 0; i < count; i++) {
        u32 word = ((const u32 *)from)[i / 4];
        f32 value = widen_top(word << (24 - i % 4 * 8), 8, $fraction, $bias);
        int is_nan = $isOcp ? abs_f32(value) > $largest : bits_of_f32(value) == 1u << 31;
        to[i] = $isOcp && $fraction == 2 ? from_$T(word >> i % 4 * 8)
                : is_nan                 ? f32_from_bits(0x7fc00000)
                                         : value;
    }
#endif
}

// @end
// Each step shifts in a sign and adds a code. The anchors that come with the codes are taken away
// at the end.
DEVICE u32 pack_f4e2m1(const f32 *v) {
#if defined(CONVERTS_F4_PAIRS) || defined(CONVERTS_F4_EIGHTS)
    return native_pack_f4(v);
#else
    u32 word = 0;
    UNROLLED
    for (int i = 7; i >= 0; i--)
        word = shift_in_sign(word, v[i]) * 8 + anchored_f4(v[i]);
    return word - F4_ANCHOR * 0x11111111u;
#endif
}

DEVICE void narrow_f4e2m1(void *to, f32 *from, int count) {
    PAIR_UP(from, count);
    UNROLLED
    for (int i = 0; i < count / 8; i++)
        ((u32 *)to)[i] = pack_f4e2m1(from + 8 * i);
}

DEVICE void widen_f4e2m1(f32 *to, const void *from, int count) {
#ifdef CONVERTS_F4_PAIRS
    UNROLLED
    for (int i = 0; i < count / 8; i++)
        native_unpack_f4(to + 8 * i, ((const u32 *)from)[i]);
#else
    UNROLLED
    for (int i = 0; i < count; i++)
        to[i] = widen_top(((const u32 *)from)[i / 8] << (28 - i % 8 * 4), 4, 1, 1);
#endif
}

// @each bytes
// As a float is stored: rounded, saturated, and 0 for NaN. It is the low byte.
DEVICE u32 to_$T(f32 value) {
    return bits_of_f32(fmin_f32(fmax_f32(value == value ? value : 0, $low), $high) + 0x1.8p23f);
}

DEVICE void narrow_$T(void *to, f32 *from, int count) {
    PAIR_UP(from, count);
    UNROLLED
    for (int i = 0; i < count / 4; i++, from += 4)
#ifdef NATIVE_BYTES
        ((u32 *)to)[i] = native_pack_$T(from);
#else
        ((u32 *)to)[i] = low_bytes(to_$T(from[0]), to_$T(from[1]), to_$T(from[2]), to_$T(from[3]));
#endif
}

// @end
