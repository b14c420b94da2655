// @each reals
DEVICE $T abs_$T($T x) {
    return BUILTIN(fabs$f)(x);
}

DEVICE $T copysign_$T($T a, $T b) {
    return BUILTIN(copysign$f)(a, b);
}

DEVICE $T fma_$T($T a, $T b, $T c) {
    return BUILTIN(fma$f)(a, b, c);
}

DEVICE $T fmin_$T($T a, $T b) {
    return BUILTIN(fmin$f)(a, b);
}

DEVICE $T fmax_$T($T a, $T b) {
    return BUILTIN(fmax$f)(a, b);
}

DEVICE $T floor_$T($T x) {
    return BUILTIN(floor$f)(x);
}

DEVICE $T ceil_$T($T x) {
    return BUILTIN(ceil$f)(x);
}

DEVICE $T trunc_$T($T x) {
    return BUILTIN(trunc$f)(x);
}

DEVICE $T rint_$T($T x) {
    return BUILTIN(rint$f)(x);
}

DEVICE $T held_$T($T x, $T low, $T high) {
    $T number = x == x ? x : 0;
    $T raised = number > low ? number : low;
    return raised < high ? raised : high;
}

// @end
