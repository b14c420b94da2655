#include "oracle/exact.h"

#include <criterion/criterion.h>
#include <math.h>

enum { POOL_SIZE = 1 << 14 };

static mpfr_t pool[POOL_SIZE];
static size_t used, made;
static mpfr_prec_t bits;

void exact_begin(mpfr_prec_t precision) {
    used = 0;
    bits = precision;
}

mpfr_ptr exact_fresh(void) {
    if (used == POOL_SIZE)
        cr_assert_fail("the pool of exact values is used up");
    if (used == made)
        mpfr_init2(pool[made++], bits);
    if (mpfr_get_prec(pool[used]) != bits)
        mpfr_set_prec(pool[used], bits);
    return pool[used++];
}

real num(long double value) {
    mpfr_ptr result = exact_fresh();
    if ((double)value == value) // much the quicker
        mpfr_set_d(result, (double)value, MPFR_RNDN);
    else
        mpfr_set_ld(result, value, MPFR_RNDN);
    mpfr_setsign(result, result, signbit(value), MPFR_RNDN); // a NaN's too
    return result;
}

real decimal(const char *digits) {
    mpfr_ptr result = exact_fresh();
    mpfr_set_str(result, digits, 10, MPFR_RNDN);
    return result;
}

real pi(void) {
    mpfr_ptr result = exact_fresh();
    mpfr_const_pi(result, MPFR_RNDN);
    return result;
}

long double nearest(real x) {
    return mpfr_get_ld(x, MPFR_RNDN);
}

real apply1(int (*function)(mpfr_ptr, real, mpfr_rnd_t), real a) {
    mpfr_ptr result = exact_fresh();
    function(result, a, MPFR_RNDN);
    return result;
}

real apply2(int (*function)(mpfr_ptr, real, real, mpfr_rnd_t), real a, real b) {
    mpfr_ptr result = exact_fresh();
    function(result, a, b, MPFR_RNDN);
    return result;
}
