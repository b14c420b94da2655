// The main job, on whichever device HIPJIT_DEVICE names.
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>

TestSuite(basics, .init = sandbox_enter, .fini = sandbox_leave);

Test(basics, silu_runs_on_real_data) {
    const float in[] = {-20, -1, 0, 0.5F, 1, 3, 50};
    float out[COUNT_OF(in)];
    run_dense(NULL, jit_unary("x/(1+expf(-x))", F32), (const void *[]){in}, (void *[]){out},
              COUNT_OF(in), NULL);
    for (size_t i = 0; i < COUNT_OF(in); i++) {
        double exact = in[i] / (1 + exp(-(double)in[i]));
        cr_assert(fabs(out[i] - exact) <= 2e-6 * fabs(exact), "silu(%g) gave %g", in[i], out[i]);
    }
}
