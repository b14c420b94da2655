#include "oracle/functions.h"

#include <math.h>

real sigmoid(real x) {
    return inverse(plus(F(exp, neg(x)), 1));
}

real softplus(real x) {
    return above(x, 0) ? add(x, F(log1p, F(exp, neg(x)))) : F(log1p, F(exp, x));
}

real clamp(real x, real low, real high) {
    if (mpfr_nan_p(x) || mpfr_nan_p(low) || mpfr_nan_p(high))
        return num(NAN);
    return F2(min, F2(max, x, low), high);
}

real normal_density(real x) {
    return quo(F(exp, times(-0.5, sqr(x))), F(sqrt, times(2, pi())));
}

real normcdf(real x) {
    return times(0.5, F(erfc, quo(neg(x), F(sqrt, num(2)))));
}

real erf_slope(real x) {
    return quo(times(2, F(exp, neg(sqr(x)))), F(sqrt, pi()));
}

static bool is_negligible(real term, real sum) {
    return !mpfr_regular_p(term) || mpfr_get_exp(term) < mpfr_get_exp(sum) - mpfr_get_prec(sum);
}

// sqrt(pi) x erfcx(x) - 1, by the asymptotic series. From 16 on it gives over 300 bits.
static real erfcx_excess(real x) {
    real ratio = quo(num(-0.5), sqr(x)), term = ratio, sum = ratio;
    for (int k = 3; !is_negligible(term, sum); k += 2) {
        term = mul(term, times(k, ratio));
        sum = add(sum, term);
    }
    return sum;
}

real erfcx(real x) {
    if (above(x, 16))
        return quo(plus(erfcx_excess(x), 1), mul(x, F(sqrt, pi())));
    return mul(F(exp, sqr(x)), F(erfc, x));
}

real erfcx_slope(real x) {
    real root_pi = F(sqrt, pi());
    real excess = above(x, 16) ? erfcx_excess(x) : plus(mul(mul(x, root_pi), erfcx(x)), -1);
    return quo(times(2, excess), root_pi);
}

// Newton's method on log(erfc(y)), which is concave, so that it cannot go astray.
static long double guess_erfcinv(long double q) {
    long double y = sqrtl(-logl(q));
    for (int step = 0; step < 7; step++)
        y += logl(erfcl(y) / q) * erfcl(y) * expl(y * y) * sqrtl(M_PIl) / 2;
    return y;
}

// In both inverses, one step in MPFR doubles the 60 bits of the guess.
real erfinv(real x) {
    if (mpfr_zero_p(x) || mpfr_nan_p(x))
        return x;
    if (above(F(abs, x), 0.5))
        return F2(copysign, erfcinv(sub(num(1), F(abs, x))), x);
    long double p = nearest(x), guess = p;
    for (int step = 0; step < 5; step++)
        guess += (p - erfl(guess)) * expl(guess * guess) * sqrtl(M_PIl) / 2;
    real y = num(guess);
    return add(y, quo(sub(x, F(erf, y)), erf_slope(y)));
}

real erfcinv(real x) {
    if (mpfr_nan_p(x) || below(x, 0) || above(x, 2))
        return num(NAN);
    if (above(x, 1.5))
        return neg(erfcinv(sub(num(2), x)));
    if (!below(x, 0.5))
        return erfinv(sub(num(1), x));
    if (mpfr_zero_p(x))
        return num(INFINITY);
    real y = num(guess_erfcinv(nearest(x)));
    return add(y, quo(sub(F(erfc, y), x), erf_slope(y)));
}

real log_gamma(real x) {
    int sign = 0;
    mpfr_ptr result = exact_fresh();
    mpfr_lgamma(result, &sign, x, MPFR_RNDN);
    return result;
}

real bessel_j(long order, real x) {
    mpfr_ptr result = exact_fresh();
    mpfr_jn(result, order, x, MPFR_RNDN);
    return result;
}

real bessel_y(long order, real x) {
    mpfr_ptr result = exact_fresh();
    mpfr_yn(result, order, x, MPFR_RNDN);
    return result;
}

// Orders 0 to 2, by the power series. Past 800 it is far beyond every format.
real bessel_i(long order, real x) {
    if (above(F(abs, x), 800))
        return num(order % 2 && below(x, 0) ? -INFINITY : INFINITY);
    real half = times(0.5, x), square = sqr(half);
    mpfr_ptr term = exact_fresh(), sum = exact_fresh();
    mpfr_set(term, order == 0 ? num(1) : order == 1 ? half : times(0.5, square), MPFR_RNDN);
    mpfr_set(sum, mpfr_nan_p(x) ? x : term, MPFR_RNDN);
    for (long k = 1; !is_negligible(term, sum); k++) {
        mpfr_mul(term, term, square, MPFR_RNDN);
        mpfr_div_si(term, term, k * (k + order), MPFR_RNDN);
        mpfr_add(sum, sum, term, MPFR_RNDN);
    }
    return sum;
}

real norm(real a, real b, real c, real d) {
    return F2(hypot, F2(hypot, a, b), F2(hypot, c, d));
}

real gelu_cubic(real x) {
    real inner = mul(x, plus(quo(times(44715, sqr(x)), num(1e6)), 1));
    return mul(F(sqrt, quo(num(8), pi())), inner);
}

real gelu_cubic_slope(real x) {
    return mul(F(sqrt, quo(num(8), pi())), plus(quo(times(3 * 44715, sqr(x)), num(1e6)), 1));
}
