// A very long body is cut into functions, so that its compile time stays in proportion.
#include "plan/variants.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <string.h>
#include <sys/param.h>

TestSuite(long_body, .init = sandbox_enter, .fini = sandbox_leave);

enum { STEPS = 1300 };

// Each step expands to seven nodes, and reads values from far behind it.
static const char *long_kernel(void) {
    text t = {0};
    text_add(&t, "f(x: i32; s: i32) -> (i32, i32) { y = x; z = x*s;");
    for (int i = 0; i < STEPS; i++)
        text_add(&t, "y = max(y*3 + z, x) ^ abs(y); ");
    text_add(&t, "y, z }");
    const char *kernel = formatted("%s", text_string(&t));
    text_free(&t);
    return kernel;
}

Test(long_body, gives_the_same_values_as_c) {
    int32_t x[40], y[40], z[40];
    for (int i = 0; i < 40; i++)
        x[i] = 1000 * i - 7777;
    jit_scalar s = jit_signed(-5);
    run_dense(NULL, jit_define(long_kernel()), (const void *[]){x}, (void *[]){y, z}, 40, &s);
    for (int i = 0; i < 40; i++) {
        uint32_t expected = (uint32_t)x[i];
        for (int step = 0; step < STEPS; step++)
            expected = (uint32_t)MAX((int32_t)(expected * 3 - 5 * (uint32_t)x[i]), x[i]) ^
                       ((int32_t)expected < 0 ? 0 - expected : expected);
        cr_assert(y[i] == (int32_t)expected && z[i] == -5 * x[i]);
    }
}

Test(long_body, has_no_long_function) {
    program *p = program_parse(slice_of(long_kernel()), JIT_NO_DTYPE, NULL);
    assert_made(p);
    target t;
    text source = {0};
    assert_ok(target_parse(slice_of("gfx942"), &t));
    assert_ok(variant_emit(p, &t, VARIANT_DENSE, &source, NULL));
    size_t lines = 0, longest = 0, total = 0;
    for (const char *at = source.data; (at = strchr(at, '\n')); at++, total++) {
        lines = at[1] == '}' ? 0 : lines + 1;
        longest = MAX(longest, lines);
    }
    cr_assert(total > 8192 && longest < 1000, "%zu lines, and %zu in one function", total, longest);
    text_free(&source);
    program_free(p);
}
