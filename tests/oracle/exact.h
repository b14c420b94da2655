// MPFR as expressions. Each result is taken from a pool, and lasts until exact_begin().
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <mpfr.h>

typedef mpfr_srcptr real;

void exact_begin(mpfr_prec_t precision);
// For a result that the functions below cannot make.
mpfr_ptr exact_fresh(void);

real num(long double value);
real decimal(const char *digits);
real pi(void);
long double nearest(real x);

real apply1(int (*function)(mpfr_ptr, real, mpfr_rnd_t), real a);
real apply2(int (*function)(mpfr_ptr, real, real, mpfr_rnd_t), real a, real b);
// MPFR's function of that name.
#define F(name, a) apply1(mpfr_##name, a)
#define F2(name, a, b) apply2(mpfr_##name, a, b)

#define add(a, b) F2(add, a, b)
#define sub(a, b) F2(sub, a, b)
#define mul(a, b) F2(mul, a, b)
#define quo(a, b) F2(div, a, b)
#define neg(a) F(neg, a)
#define sqr(a) F(sqr, a)
#define inverse(a) quo(num(1), a)
#define plus(a, number) add(a, num(number))
#define times(number, a) mul(num(number), a)

// Each is false for a NaN.
#define above(a, number) mpfr_greater_p(a, num(number))
#define below(a, number) mpfr_less_p(a, num(number))
#define equals(a, number) mpfr_equal_p(a, num(number))
