// SiLU on the best device there is, checked against the host's own maths.
#include "check.h"

#include <math.h>

int main(void) {
    enum { COUNT = 100001 };
    static float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = 16.0F * (float)i / (COUNT - 1) - 8;

    jit_kernel *silu = jit_unary("x/(1+expf(-x))", F32);
    CHECK(silu);
    float *in = jit_alloc(sizeof x), *out = jit_alloc(sizeof y);
    CHECK(in && out);
    CHECK(jit_copy(in, x, sizeof x) == JIT_OK);
    CHECK(jit_apply(silu, out, in, COUNT, NULL) == JIT_OK);
    CHECK(jit_copy(y, out, sizeof y) == JIT_OK);
    jit_free(in);
    jit_free(out);

    int right = 0;
    for (int i = 0; i < COUNT; i++) {
        double exact = x[i] / (1 + exp(-(double)x[i]));
        right += fabs(y[i] - exact) <= 1e-6 * fabs(exact);
    }
    printf("%d of %d results are right, on %s\n", right, COUNT, jit_target(NULL));
    return right != COUNT;
}
