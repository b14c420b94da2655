#define BUILTIN(name) __builtin_##name

// A choice by masks. Given `?:`, gcc makes branches, and often fails to vectorise what it has made.
// @each reals
DEVICE $T blend_$T(i32 first, $T a, $T b) {
    $U mask = 0 - ($U)(first != 0);
    return $T_from_bits((bits_of_$T(a) & mask) | (bits_of_$T(b) & ~mask));
}

// @end

// exp(x), for an x that is not positive.
// @each reals
DEVICE $T decay_$T($T x) {
    return __builtin_exp$f(x);
}

// @end
