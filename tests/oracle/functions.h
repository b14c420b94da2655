// The functions that MPFR lacks, from their textbook definitions.
#pragma once

#include "oracle/exact.h"

real sigmoid(real x);
real softplus(real x);
real clamp(real x, real low, real high);
real normal_density(real x);
real normcdf(real x);
real erf_slope(real x);
real erfcx(real x);
real erfcx_slope(real x);
real erfinv(real x);
real erfcinv(real x);
real log_gamma(real x);
real bessel_j(long order, real x);
real bessel_y(long order, real x);
real bessel_i(long order, real x);
real norm(real a, real b, real c, real d);
// The inner function of gelu_tanh, and its slope.
real gelu_cubic(real x);
real gelu_cubic_slope(real x);
