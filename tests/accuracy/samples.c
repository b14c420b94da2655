#include "accuracy/samples.h"

#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>
#include <stdlib.h>

// Where forms change branch, results overflow or vanish, and slopes cross zero.
static const double landmarks[] = {0,
                                   INFINITY,
                                   NAN,
                                   1,
                                   2,
                                   0.5,
                                   3,
                                   0x1p-1074,
                                   0x1p-1022,
                                   0x1p-149,
                                   0x1p-126,
                                   0x1p-60,
                                   0x1p-24,
                                   1e-3,
                                   0.125,
                                   0.25,
                                   0.34657,
                                   0.70711,
                                   0.75,
                                   0.75179,
                                   0.75246,
                                   1.19243,
                                   1.27846,
                                   1.41421,
                                   1.46163,
                                   1.5,
                                   M_PI_2,
                                   M_PI,
                                   2.40483,
                                   2.5,
                                   4,
                                   6,
                                   8,
                                   9.01,
                                   10,
                                   12,
                                   13.2,
                                   14.3,
                                   16.3,
                                   17,
                                   20,
                                   22,
                                   26.6,
                                   27.2,
                                   35.04,
                                   37.5,
                                   38.5,
                                   40,
                                   64,
                                   84,
                                   87.337,
                                   88.7228,
                                   89.416,
                                   91.9,
                                   100,
                                   103.97,
                                   108.7,
                                   126,
                                   128,
                                   132.4,
                                   150,
                                   171.62,
                                   308.25,
                                   323.6,
                                   708.4,
                                   709.78,
                                   710.47,
                                   713.98,
                                   745.13,
                                   751.7,
                                   1024,
                                   1075,
                                   65504,
                                   0x1p23,
                                   0x1p24,
                                   0x1p32,
                                   0x1p52,
                                   0x1p64,
                                   0x1p126,
                                   3.4028234e38,
                                   0x1p512,
                                   0x1p1022,
                                   0x1.fffffffffffffp1023};
enum { FIRST_FEW = 7 };

static uint64_t draw_landmark(const format *f, uint64_t *seed, size_t among) {
    double value = landmarks[random_next(seed) % among];
    return format_encode(f, random_next(seed) % 2 ? -value : value);
}

static uint64_t draw(const reference *r, const format *f, uint64_t *seed) {
    long double unit = 2 * (long double)random_next(seed) * 0x1p-64L - 1;
    int kind = (int)random_between(seed, 0, r->rules.moderate ? 2 : 7);
    switch (kind) {
    case 0:
    case 1:
    case 2:
        return format_encode(f, ldexpl(unit, kind + 1));
    case 3:
        return format_encode(f, ldexpl(unit, (int)random_between(seed, -30, 10)));
    case 4: // close to a landmark
        return format_encode(
            f, format_decode(f, draw_landmark(f, seed, COUNT_OF(landmarks))) *
                   (1 + ldexpl(unit, -(int)random_between(seed, 3, f->fraction + 3))));
    case 5:
        return r->arity > 1 ? draw_landmark(f, seed, FIRST_FEW) : format_encode(f, 40 * unit);
    case 6:
        return r->arity > 1 ? format_encode(f, rintl(20 * unit)) : format_encode(f, unit);
    default: // any code, but a signalling NaN, on which C's functions need not agree
        return format_encode(f, format_decode(f, random_next(seed) >> (64 - f->bits)));
    }
}

// Each landmark, with both signs and both neighbours.
static uint64_t landmark_code(const format *f, size_t index) {
    double value = landmarks[index / 6];
    return format_encode(f, index % 2 ? -value : value) + index / 2 % 3 - 1;
}

static size_t wanted_count(const reference *r, const format *f) {
    if (r->arity == 1 && f->bits <= 16)
        return (size_t)1 << f->bits;
    const char *asked = getenv("HIPJIT_TEST_SAMPLES");
    return asked ? strtoull(asked, NULL, 10) : 10000;
}

samples samples_make(const reference *r, const format *f) {
    size_t wanted = wanted_count(r, f);
    samples s = {.count = size_cap(wanted)};
    uint64_t seed = f->type;
    for (size_t k = 0; k < r->arity; k++) {
        s.inputs[k] = calloc(s.count, sizeof(uint64_t));
        assert_made(s.inputs[k]);
        for (size_t i = 0; i < s.count; i++) {
            bool at_landmark = r->arity == 1 && i < MIN(6 * COUNT_OF(landmarks), s.count / 2);
            uint64_t code = r->arity == 1 && f->bits <= 16 ? i * wanted / s.count
                            : at_landmark                  ? landmark_code(f, i)
                                                           : draw(r, f, &seed);
            code_set(s.inputs[k], f->type, i, code);
        }
    }
    return s;
}

void samples_free(samples *s) {
    for (size_t k = 0; k < MAX_INPUTS; k++)
        free(s->inputs[k]);
}
