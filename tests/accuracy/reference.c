#include "accuracy/reference.h"

#include "oracle/functions.h"

#include <math.h>

// The bounds of vendors are those that CUDA's programming guide gives.
// clang-format off
#define ROUNDED       .ulps = 0.5, .at_the_input = true
#define ANY_ZERO      .ulps = 0.5, .at_the_input = true, .any_zero = true
#define PLAIN         .ulps = 4, .at_the_input = true
#define SPECIAL       .ulps = 4
#define ACTIVATION    .ulps = 4, .has_limits = true
#define RAMP          ACTIVATION, .at_the_input = true
#define MODERATE      .ulps = 4, .moderate = true, .any_zero = true
#define VENDOR_ERFC   .ulps = 4, .f64_ulps = 5
#define VENDOR_GAMMA  .ulps = 4, .f64_ulps = 10
#define VENDOR_BESSEL .ulps = 4, .f64_ulps = 7, .absolute = 5e-12, .any_zero = true
#define STEEP(rules, bits) rules, .slope_overflows_from = bits
// clang-format on

// A number so large that a function there is at its limit, with no infinity to multiply by zero.
static real input(long double value, bool limits) {
    return limits && isinf(value) ? times(copysignl(1, value), F(exp2, num(1e5))) : num(value);
}

#define COUNT_ARGUMENTS(...) FIFTH(__VA_ARGS__, 4, 3, 2, 1, )
#define FIFTH(a, b, c, d, fifth, ...) fifth

#define REFERENCE(id, kernel, rules, exact, ...)                                                   \
    static void evaluate_##id(const long double *inputs, bool limits, exact_result *result) {      \
        __attribute__((unused)) real x = input(inputs[0], limits), y = num(inputs[1]),             \
                                     z = num(inputs[2]), w = num(inputs[3]), v = exact;            \
        result->value = nearest(v);                                                                \
        if (mpfr_nan_p(v))                                                                         \
            return;                                                                                \
        const real slopes[] = {__VA_ARGS__};                                                       \
        for (size_t i = 0; i < COUNT_OF(slopes); i++)                                              \
            result->slopes[i] = nearest(slopes[i]);                                                \
    }
#include "accuracy/references.def"
#undef REFERENCE

const reference references[REFERENCE_COUNT] = {
#define REFERENCE(id, kernel, rules, exact, ...)                                                   \
    {kernel, {rules}, COUNT_ARGUMENTS(__VA_ARGS__), evaluate_##id},
#include "accuracy/references.def"
};

exact_result reference_at(const reference *r, const format *f, const long double *inputs) {
    exact_result result = {NAN, {NAN, NAN, NAN, NAN}};
    // With several inputs, a sum of far-apart products must not be rounded.
    exact_begin(r->arity > 1 ? 256 : f->bits == 64 ? 96 : 53);
    r->evaluate(inputs, r->rules.has_limits, &result);
    return result;
}
