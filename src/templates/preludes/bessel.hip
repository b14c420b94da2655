// Bessel functions of any integer order, from those of orders 0 and 1. AMD's library has none.
// Upward, the recurrence is stable for Y, and for J while the order is below x.
DEVICE f64 bessel_climb(u32 order, f64 x, f64 first, f64 second) {
    for (u32 k = 1; k < order && second - second == 0; k++) {
        f64 next = fma_f64(2.0 * k / x, second, -first);
        first = second;
        second = next;
    }
    return order ? second : first;
}

DEVICE f64 bessel_y(i32 n, f64 x, f64 first, f64 second) {
    u32 order = n < 0 ? 0 - (u32)n : (u32)n;
    f64 value = bessel_climb(order, x, first, second);
    return n < 0 && order & 1 ? -value : value;
}

// `first` and `second` are taken at abs(x). Above order x, each J is the one before it times a
// ratio, and the ratios are stable downward from far enough out.
DEVICE f64 bessel_j(i32 n, f64 x, f64 first, f64 second) {
    u32 order = n < 0 ? 0 - (u32)n : (u32)n;
    f64 a = abs_f64(x), value = 0;
    if (order <= 1100 || !(2.72 * a < order)) { // otherwise it is below 2^-order
        u32 turn = a < order ? (u32)a : order;
        f64 ratio = 0, product = 1;
        for (u32 k = turn < order ? order + order / 8 + 30 : 0; k > turn; k--) {
            ratio = a / fma_f64(-a, ratio, 2.0 * k);
            product *= k <= order ? ratio : 1;
        }
        value = bessel_climb(turn, a, first, second) * product;
    }
    return order & 1 && (n < 0) != (bits_of_f64(x) >> 63) ? -value : value;
}
