// The magnitude of a small float with `fraction` bits and this exponent bias, as if all were
// finite.
DEVICE f32 widen_magnitude(u32 magnitude, int fraction, int bias) {
    f32 normal = f32_from_bits((magnitude << (23 - fraction)) + ((127 - bias) << 23));
    f32 denormal = (f32)(i32)magnitude * f32_from_bits((128 - bias - fraction) << 23);
    return magnitude >> fraction ? normal : denormal;
}

// The reverse, to nearest even, and no higher than `limit`.
DEVICE u32 narrow_magnitude(f32 value, int fraction, int bias, u32 limit) {
    u32 bits = bits_of_f32(value) & 0x7fffffff, dropped = 23 - fraction;
    u32 rounded = bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1);
    u32 normal = (rounded - ((u32)(127 - bias) << 23)) >> dropped;
    // In a sum with this number, the last place is worth the smallest denormal.
    u32 anchor = (u32)(151 - bias - fraction) << 23;
    u32 denormal = bits_of_f32(f32_from_bits(bits) + f32_from_bits(anchor)) - anchor;
    normal = normal < limit ? normal : limit;
    return bits < (u32)(128 - bias) << 23 ? denormal : normal;
}

DEVICE f32 with_sign(f32 magnitude, u32 sign) {
    return f32_from_bits(bits_of_f32(magnitude) | sign << 31);
}

DEVICE f32 from_f16(f16 bits) {
#ifdef NATIVE_F16
    return native_from_f16(bits);
#else
    u32 magnitude = bits & 0x7fff;
    // A NaN comes out quiet, as from the instruction.
    f32 special = f32_from_bits((magnitude > 0x7c00 ? 0x7fc00000 : 0x7f800000) | magnitude << 13);
    return with_sign(magnitude >= 0x7c00 ? special : widen_magnitude(magnitude, 10, 15),
                     bits >> 15);
#endif
}

DEVICE f16 to_f16(f32 value) {
#ifdef NATIVE_F16
    return native_to_f16(value);
#else
    u32 magnitude = narrow_magnitude(value, 10, 15, 0x7c00);
    return (value != value ? 0x7e00 : magnitude) | bits_of_f32(value) >> 31 << 15;
#endif
}

DEVICE f32 from_bf16(bf16 bits) {
    return f32_from_bits((u32)bits << 16);
}

// The bf16 is the high half.
DEVICE u32 round_for_bf16(f32 value) {
#ifdef CONVERTS_BF16
    u32 rounded = native_pack_bf16(0, value);
    __builtin_assume((rounded & 0xffff) == 0); // so that widening it again takes no instruction
    return rounded;
#else
    u32 bits = bits_of_f32(value);
    return value != value ? 0x7fff0000 : bits + 0x7fff + (bits >> 16 & 1);
#endif
}

DEVICE bf16 to_bf16(f32 value) {
    return round_for_bf16(value) >> 16;
}

DEVICE u32 to_ocp(f32 value, int fraction, int bias, u32 limit) {
    u32 magnitude = narrow_magnitude(value, fraction, bias, limit);
    return value != value ? 0x7f : magnitude | bits_of_f32(value) >> 31 << 7;
}

DEVICE f32 from_f8e4m3(f8e4m3 bits) {
#ifdef CONVERTS_OCP_F8
    return native_from_e4m3(bits);
#else
    u32 magnitude = bits & 0x7f;
    f32 value = with_sign(widen_magnitude(magnitude, 3, 7), bits >> 7);
    return magnitude == 0x7f ? f32_from_bits(0x7fc00000) : value;
#endif
}

DEVICE f8e4m3 to_f8e4m3(f32 value) {
#ifdef CONVERTS_OCP_F8
    return native_pack_e4m3(value, value, value, value, 448);
#else
    return to_ocp(value, 3, 7, 0x7e);
#endif
}

DEVICE f32 from_f8e5m2(f8e5m2 bits) {
#ifdef CONVERTS_OCP_F8
    return native_from_e5m2(bits);
#else
    return from_f16(bits << 8);
#endif
}

DEVICE f8e5m2 to_f8e5m2(f32 value) {
#ifdef CONVERTS_OCP_F8
    return native_pack_e5m2(value, value, value, value, 57344);
#else
    return to_ocp(value, 2, 15, 0x7b);
#endif
}

// The fnuz formats have no infinity and one zero; the code of -0 is their NaN.
DEVICE f32 from_fnuz(u32 bits, int fraction, int bias) {
    f32 value = with_sign(widen_magnitude(bits & 0x7f, fraction, bias), bits >> 7);
    return bits == 0x80 ? f32_from_bits(0x7fc00000) : value;
}

DEVICE u32 to_fnuz(f32 value, int fraction, int bias) {
    u32 magnitude = narrow_magnitude(value, fraction, bias, 0x7f);
    return value != value ? 0x80 : magnitude ? magnitude | bits_of_f32(value) >> 31 << 7 : 0;
}

DEVICE f32 from_f8e4m3fnuz(f8e4m3fnuz bits) {
#ifdef CONVERTS_FNUZ_F8
    return native_from_e4m3(bits);
#else
    return from_fnuz(bits, 3, 8);
#endif
}

DEVICE f8e4m3fnuz to_f8e4m3fnuz(f32 value) {
#ifdef CONVERTS_FNUZ_F8
    return native_pack_e4m3(value, value, value, value, 240);
#else
    return to_fnuz(value, 3, 8);
#endif
}

DEVICE f32 from_f8e5m2fnuz(f8e5m2fnuz bits) {
#ifdef CONVERTS_FNUZ_F8
    return native_from_e5m2(bits);
#else
    return from_fnuz(bits, 2, 16);
#endif
}

DEVICE f8e5m2fnuz to_f8e5m2fnuz(f32 value) {
#ifdef CONVERTS_FNUZ_F8
    return native_pack_e5m2(value, value, value, value, 57344);
#else
    return to_fnuz(value, 2, 16);
#endif
}

DEVICE f32 from_f8e8m0(f8e8m0 bits) {
    return f32_from_bits(bits == 0xff ? 0x7fc00000 : bits ? (u32)bits << 23 : 0x400000);
}

// As PyTorch converts: the sign is dropped, a half rounds up unless that is from the lowest code,
// and what is too large becomes NaN.
DEVICE f8e8m0 to_f8e8m0(f32 value) {
    u32 bits = bits_of_f32(value) & 0x7fffffff;
    return bits >= 0x7f800000 ? 0xff : bits == 0x400000 ? 0 : (bits + 0x400000) >> 23;
}

// Shifted to where f32 keeps its last exponent bits, the magnitude only needs scaling.
DEVICE f32 from_f4e2m1(f4e2m1 bits) {
    return f32_from_bits((bits & 7) << 22 | (bits & 8u) << 28) * 0x1p126f;
}

// The magnitude's code, plus F4_ANCHOR. It is the lesser of two sums, each rounded in its last
// place. That place doubles at 2^23, which the first sum passes where the format's step doubles.
// The format has no NaN, so one gives the largest magnitude.
enum { F4_ANCHOR = 0x4b000000 - 4 };
DEVICE u32 anchored_f4(f32 value) {
    u32 low = bits_of_f32(abs_f32(value) + (0x1p23f - 2)),
        high = bits_of_f32(fma_f32(abs_f32(value), 0.5f, 0x1p23f));
    low = low < high ? low : high;
    return low < F4_ANCHOR + 7 ? low : F4_ANCHOR + 7;
}

DEVICE f4e2m1 to_f4e2m1(f32 value) {
    return (anchored_f4(value) - F4_ANCHOR) | (bits_of_f32(value) >> 28 & 8);
}

// These round to odd on the way to a narrower float, so that the two roundings act as one.
DEVICE f32 odd_from_f64(f64 value) {
    f32 near = (f32)value;
    u32 toward_zero = bits_of_f32(near) - (abs_f64(near) > abs_f64(value));
    return near == value || value != value ? near : f32_from_bits(toward_zero | 1);
}

DEVICE f32 odd_from_u64(u64 value) {
    u64 sticky = value >> 53 ? (value & ~0x7ffull) | (u64)((value & 0x7ff) != 0) << 11 : value;
    return odd_from_f64((f64)sticky);
}

DEVICE f32 odd_from_i64(i64 value) {
    return with_sign(odd_from_u64(value < 0 ? 0 - (u64)value : (u64)value), value < 0);
}
