// @each reals
DEVICE $T abs_$T($T x) {
    return BUILTIN(fabs$f)(x);
}

DEVICE $T fma_$T($T a, $T b, $T c) {
    return BUILTIN(fma$f)(a, b, c);
}

DEVICE $T rint_$T($T x) {
    return BUILTIN(rint$f)(x);
}

// @end
