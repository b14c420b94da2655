#include "oracle/cases.h"

#include "oracle/batch.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>
#include <stdlib.h>

uint64_t code_of(jit_dtype type, long double value) {
    if (type == JIT_F8E5M2 && isinf(value)) // it can be given, though no rounding leads to it
        return value < 0 ? 0xfc : 0x7c;
    return format_of(type) ? format_encode(format_of(type), value) : (uint64_t)(__int128)value;
}

long double value_of(jit_dtype type, uint64_t code) {
    if (format_of(type))
        return format_decode(format_of(type), code);
    unsigned unused = 64 - 8 * (unsigned)jit_dtype_size(type);
    if (jit_dtype_name(type)[0] == 'i')
        return (int64_t)(code << unused) >> unused;
    return code << unused >> unused;
}

bool is_same(long double a, long double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

jit_kernel *kernel_of(const char *text, jit_dtype type) {
    jit_kernel *kernel = type ? jit_unary(text, type) : jit_define(text);
    assert_made(kernel);
    return kernel;
}

void run_values(jit_kernel *kernel, const long double *inputs, long double *outputs, size_t count,
                const jit_scalar *scalars) {
    assert_made(kernel);
    const jit_signature *s = jit_signature_of(kernel);
    uint64_t *memory = calloc(JIT_MAX_TENSORS * count, sizeof *memory);
    assert_made(memory);
    void *arrays[JIT_MAX_TENSORS], **results = arrays + s->input_count;
    for (size_t k = 0; k < JIT_MAX_TENSORS; k++)
        arrays[k] = memory + k * count;
    for (size_t i = 0; i < s->input_count * count; i++) {
        jit_dtype type = s->inputs[i / count].dtype;
        code_set(arrays[i / count], type, i % count, code_of(type, inputs[i]));
    }
    run_dense(NULL, kernel, (const void *const *)arrays, results, count, scalars);
    for (size_t i = 0; i < s->output_count * count; i++) {
        jit_dtype type = s->outputs[i / count].dtype;
        outputs[i] = value_of(type, code_at(results[i / count], type, i % count));
    }
    free(memory);
}

static bool is_expected(const kernel_case *c, jit_dtype type, long double got, long double wanted) {
    const format *f = format_of(type);
    if (!f)
        return got == wanted;
    return c->ulps ? format_error(f, got, wanted) <= c->ulps
                   : is_same(got, isinf(wanted) ? wanted : format_round(f, wanted));
}

static void check_case(const kernel_case *c) {
    enum { COPIES = 67 };
    jit_kernel *kernel = kernel_of(c->text, c->type);
    const jit_signature *s = jit_signature_of(kernel);
    cr_assert(s->input_count + s->scalar_count <= COUNT_OF(c->given));
    cr_assert(s->output_count <= COUNT_OF(c->expected));
    long double inputs[COUNT_OF(c->given) * COPIES], outputs[COUNT_OF(c->expected) * COPIES];
    jit_scalar scalars[COUNT_OF(c->given)];
    for (size_t i = 0; i < s->input_count * COPIES; i++)
        inputs[i] = c->given[i / COPIES];
    for (size_t i = 0; i < s->scalar_count; i++)
        scalars[i] = jit_real((double)c->given[s->input_count + i]);
    run_values(kernel, inputs, outputs, COPIES, scalars);
    for (size_t i = 0; i < s->output_count * COPIES; i++) {
        long double wanted = c->expected[i / COPIES];
        if (!is_expected(c, s->outputs[i / COPIES].dtype, outputs[i], wanted)) {
            cr_expect_fail("%s at %.20Lg: output %zu is %.20Lg, not %.20Lg", c->text, c->given[0],
                           i / COPIES, outputs[i], wanted);
            return;
        }
    }
}

void check_cases(const kernel_case *cases, size_t count) {
    static batch b;
    for (size_t i = 0; i < count; i++)
        batch_add(&b, cases[i].text, cases[i].type);
    batch_compile(&b);
    for (size_t i = 0; i < count; i++)
        check_case(&cases[i]);
}
