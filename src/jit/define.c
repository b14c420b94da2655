// jit_unary, jit_define, and the kernels that are derived from theirs.
#include "jit/load.h"

#include <string.h>

static jit_kernel *request(jit_context *c, const char *spelling, jit_dtype dtype) {
    if (!spelling) {
        error_set(JIT_ERROR_ARGUMENT, "the kernel's text is NULL");
        return NULL;
    }
    jit_kernel *k = NULL;
    // Anything longer is refused for its length, so there is no need to read to its end.
    slice given = {spelling, strnlen(spelling, 2 * (size_t)MAX_KERNEL_TEXT)};
    bool ready = context_resolve(&c) == JIT_OK && kernel_intern(c, given, dtype, &k) == JIT_OK &&
                 load_usual(k) == JIT_OK;
    return ready ? k : NULL;
}

jit_kernel *jit_unary_in(jit_context *context, const char *expression, jit_dtype dtype) {
    return request(context, expression, dtype);
}

jit_kernel *jit_unary(const char *expression, jit_dtype dtype) {
    return request(NULL, expression, dtype);
}

jit_kernel *jit_define_in(jit_context *context, const char *definition) {
    return request(context, definition, JIT_NO_DTYPE);
}

jit_kernel *jit_define(const char *definition) {
    return request(NULL, definition, JIT_NO_DTYPE);
}

static jit_kernel *derive(jit_kernel *k, derived_kind kind, const char *word) {
    if (!k) {
        if (jit_last_status() == JIT_OK)
            error_set(JIT_ERROR_ARGUMENT, "the kernel is NULL");
        return NULL;
    }
    jit_kernel *derived = k->derived[kind];
    if (!derived) {
        text spelling = {0};
        text_format(&spelling, "%s %s", word, k->text.data);
        if (text_status(&spelling) == JIT_OK &&
            kernel_intern(k->context, text_slice(&spelling), k->dtype, &derived) == JIT_OK)
            k->derived[kind] = derived;
        text_free(&spelling);
    }
    return derived && load_usual(derived) == JIT_OK ? derived : NULL;
}

jit_kernel *jit_backward(jit_kernel *kernel) {
    return derive(kernel, DERIVED_BACKWARD, BACKWARD);
}

jit_kernel *jit_backward_from_output(jit_kernel *kernel) {
    return derive(kernel, DERIVED_FROM_OUTPUT, BACKWARD_FROM_OUTPUT);
}

jit_kernel *jit_value_and_grad(jit_kernel *kernel) {
    return derive(kernel, DERIVED_WITH_VALUE, VALUE_AND_GRAD);
}

const jit_signature *jit_signature_of(const jit_kernel *kernel) {
    return kernel ? &kernel->signature : NULL;
}
