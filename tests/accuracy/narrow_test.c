// The forms for 8- and 16-bit outputs may feed sums, so they must be far better than those need.
#include "accuracy/reference.h"
#include "oracle/batch.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>

TestSuite(narrow, .init = sandbox_enter, .fini = sandbox_leave);

// Only sums and products follow the op, so it keeps its narrow form, and its error is the output.
static const char *error_kernel(reference_id id) {
    return formatted("f(x: f16, exact: f32, weight: f32) -> f16 { (%s - exact)*weight }",
                     references[id].kernel);
}

static void check_error(reference_id id, bool against_input) {
    enum { MOST = 2000 };
    const format *f16 = format_of(JIT_F16);
    size_t count = size_cap(MOST);
    uint16_t x[MOST], errors[MOST];
    float exact[MOST], weight[MOST];
    uint64_t seed = id;
    for (size_t i = 0; i < count;) {
        x[i] = (uint16_t)format_encode(f16, 8 * random_unit(&seed) - 4);
        long double input = format_decode(f16, x[i]);
        exact[i] =
            (float)reference_at(&references[id], f16, (long double[MAX_INPUTS]){input}).value;
        weight[i] = 1e6F / (against_input ? (float)input : exact[i]);
        i += isnormal(weight[i]);
    }
    run_dense(NULL, jit_define(error_kernel(id)), (const void *[]){x, exact, weight},
              (void *[]){errors}, count, NULL);
    for (size_t i = 0; i < count; i++)
        cr_assert(fabsl(format_decode(f16, errors[i])) <= 3, "%s at %Lg: %Lg parts in a million",
                  references[id].kernel, format_decode(f16, x[i]), format_decode(f16, errors[i]));
}

Test(narrow, forms_are_within_three_parts_in_a_million) {

    static const reference_id relative[] = {
        REFERENCE_exp,   REFERENCE_exp10,   REFERENCE_expm1, REFERENCE_log,
        REFERENCE_log1p, REFERENCE_root,    REFERENCE_sin,   REFERENCE_cos,
        REFERENCE_tanh,  REFERENCE_erf,     REFERENCE_elu,   REFERENCE_softplus,
        REFERENCE_silu,  REFERENCE_sigmoid, REFERENCE_mish,  REFERENCE_gelu_tanh};
    static batch b;
    for (size_t i = 0; i < COUNT_OF(relative); i++)
        batch_add(&b, error_kernel(relative[i]), JIT_NO_DTYPE);
    batch_compile(&b);
    for (size_t i = 0; i < COUNT_OF(relative); i++)
        check_error(relative[i], false);
    check_error(REFERENCE_gelu, true); // its left tail is small beside what it is added to
}
