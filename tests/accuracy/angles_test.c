// The short forms of sin, cos and tan, where the angle is any f32 and only the result is narrow.
#include "oracle/cases.h"
#include "oracle/formats.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>

TestSuite(angles, .init = sandbox_enter, .fini = sandbox_leave);

enum { MOST = 60000 };

// Half lie next to a multiple of pi/2, where a function is nearly zero or infinite. The first is
// the nearest to one of any f32, and the next two are on each side of the change of method.
static void fill(float *x, size_t count) {
    static const float edges[] = {0x1.f37c8ap95F, 0x1.fffffep15F, 0x1p16F, 0x1.fffffep127F};
    uint64_t seed = 1;
    for (size_t i = 0; i < count; i++) {
        long double size = ldexpl(1 + random_unit(&seed), (int)(i / 2 % (i % 2 ? 127 : 24)));
        float angle = (float)(i % 2 ? size : rintl(size) * M_PI_2l);
        x[i] = i < COUNT_OF(edges) ? edges[i] : i % 3 ? angle : -angle;
    }
}

static void check(const char *name, long double (*exact)(long double)) {
    static float x[MOST], weight[MOST];
    static uint16_t errors[MOST];
    size_t count = size_cap(MOST);
    fill(x, count);
    for (size_t i = 0; i < count; i++)
        weight[i] = (float)(1 / exact(x[i]));
    const char *kernel = formatted("f(x: f32, w: f32) -> f16 { (%s(x)*w - 1)*1e6 }", name);
    run_dense(NULL, jit_define(kernel), (const void *[]){x, weight}, (void *[]){errors}, count,
              NULL);
    for (size_t i = 0; i < count; i++) {
        long double error = format_decode(format_of(JIT_F16), errors[i]);
        cr_assert(fabsl(error) <= 3, "%s(%a): %Lg parts in a million", name, x[i], error);
    }
}

Test(angles, of_any_size_are_within_three_parts_in_a_million) {
    check("sin", sinl);
    check("cos", cosl);
    check("tan", tanl);
}
