DEVICE i32 least(i32 a, i32 b) {
    return a < b ? a : b;
}

DEVICE u32 reversed_u32(u32 x) {
#if defined(__CUDA_ARCH__)
    return __brev(x);
#else
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
#endif
}

DEVICE u64 reversed_u64(u64 x) {
    return (u64)reversed_u32(x) << 32 | reversed_u32(x >> 32);
}

// @each widths
DEVICE i32 count_ones_$U($U x) {
#if defined(__CUDA_ARCH__)
    return __popc$ll(x);
#else
    return __builtin_popcount$ll(x);
#endif
}

DEVICE i32 leading_zeros_$U($U x) {
#if defined(__CUDA_ARCH__)
    return __clz$ll(x);
#else
    return x ? __builtin_clz$ll(x) : 8 * sizeof x;
#endif
}

DEVICE $U gcd_$U($U a, $U b) {
    while (b) {
        $U rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

DEVICE $U power_$U($U base, $U exponent) {
    $U result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

// A negative power truncates as a quotient does, so only 1 and -1 leave anything.
DEVICE $I power_$I($I base, $I exponent) {
    return exponent >= 0 || base == 1 || base == -1 ? power_$U(base, exponent) : 0;
}

// @end
