// Every op's slope in every parameter, and the slopes of those, against central differences of the
// kernel one order below. The sweeps tie the lowest order to MPFR.
#include "accuracy/calls.h"
#include "oracle/batch.h"
#include "oracle/cases.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>
#include <string.h>

TestSuite(derivatives, .init = sandbox_enter, .fini = sandbox_leave);

enum { POINTS = 96, MOST = 9 }; // operands on one side of a second derivative

typedef long double operands[MOST][POINTS];

// The sum of the kernel's outputs, each times its weight, with input `moved` shifted by `step`.
static void weighted_sum(jit_kernel *kernel, operands inputs, operands weights, size_t moved,
                         double step, long double *sums) {
    operands shifted, outputs;
    memcpy(shifted, inputs, sizeof shifted);
    for (size_t i = 0; i < POINTS; i++)
        shifted[moved][i] += step;
    run_values(kernel, shifted[0], outputs[0], POINTS, (jit_scalar[]){jit_signed(2)});
    for (size_t i = 0; i < POINTS; i++) {
        sums[i] = 0;
        for (size_t k = 0; k < jit_signature_of(kernel)->output_count; k++)
            sums[i] += weights[k][i] * outputs[k][i];
    }
}

static void check_backward(const char *title, jit_kernel *kernel) {
    const double step = 0x1p-22;
    const jit_signature *s = jit_signature_of(kernel);
    operands all = {0}, inputs = {0}, gradients;
    uint64_t seed = 7;
    for (size_t k = 0; k < MOST; k++)
        for (size_t i = 0; i < POINTS; i++) // each input is zero at one point
            all[k][i] =
                i == k ? 0 : (float)((2 * random_unit(&seed) - 1) * (double)(1 + i % 3 * 2));
    memcpy(inputs, all[s->output_count], s->input_count * sizeof inputs[0]);
    run_values(jit_backward(kernel), all[0], gradients[0], POINTS, (jit_scalar[]){jit_signed(2)});
    for (size_t k = 0; k < s->input_count; k++) {
        long double sums[3][POINTS];
        for (int side = 0; side < 3; side++)
            weighted_sum(kernel, inputs, all, k, (side - 1) * step, sums[side]);
        size_t judged = 0;
        for (size_t i = 0; i < POINTS; i++) {
            long double left = (sums[1][i] - sums[0][i]) / step,
                        right = (sums[2][i] - sums[1][i]) / step;
            long double slope = (left + right) / 2,
                        scale = 1 + fabsl(slope) + 0.05 * fabsl(sums[1][i]);
            // A kink, a jump, a pole, or no value.
            if (!(fabsl(left - right) < 2e-4 * scale) || fabsl(slope) * step > 1e-3)
                continue;
            judged++;
            cr_assert(fabsl(gradients[k][i] - slope) < 1e-6 * scale,
                      "%s, input %zu at %Lg (point %zu): %Lg, not %Lg", title, k, inputs[k][i], i,
                      gradients[k][i], slope);
        }
        cr_assert(judged >= 10, "%s, input %zu: only %zu points are smooth", title, k, judged);
    }
}

static const char *definition_of(op_id op) {
    const op_signature *s = op_signature_of(op);
    const char *inputs = "", *statements = "", *call = call_of(op, &statements);
    for (unsigned i = 0, next = 0; i < s->arity; i++)
        if (s->parameters[i].kind != PARAMETER_INT)
            inputs = formatted("%s%c: f64,", inputs, "xyzw"[next++]);
    return formatted("f(%s; n: i32) -> f64 { %s%s }", inputs, statements, call);
}

static void check_ops(op_id first, op_id end) {
    static batch b;
    const char *definitions[OP_COUNT];
    size_t count = 0;
    for (op_id op = first; op < end; op++)
        if (op_takes(op, F64) && !ops[op].result && op != OP_NEXTAFTER && op != OP_DETACH)
            definitions[count++] = definition_of(op);
    for (size_t i = 0; i < 3 * count; i++)
        batch_add(&b,
                  formatted("%.*s%s", (int)(i % 3 * strlen("backward ")), "backward backward ",
                            definitions[i / 3]),
                  JIT_NO_DTYPE);
    batch_compile(&b);
    for (size_t i = 0; i < count; i++) {
        jit_kernel *kernel = kernel_of(definitions[i], JIT_NO_DTYPE);
        check_backward(definitions[i], kernel);
        check_backward(formatted("backward %s", definitions[i]), jit_backward(kernel));
    }
}

Test(derivatives, of_arithmetic_and_powers) {
    check_ops(OP_ADD, OP_SIN);
}

Test(derivatives, of_trigonometric_and_special_functions) {
    check_ops(OP_SIN, OP_RELU);
}

Test(derivatives, of_activations) {
    check_ops(OP_RELU, OP_COUNT);
}
