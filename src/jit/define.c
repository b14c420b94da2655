// jit_unary, jit_define, and the kernels that are derived from theirs.
#include "base/lines.h"
#include "jit/load.h"
#include "jit/open_types.h"
#include "plan/call_layout.h"

#include <string.h>
#include <sys/param.h>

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

static bool is_there(const jit_kernel *k) {
    if (!k && jit_last_status() == JIT_OK)
        error_set(JIT_ERROR_ARGUMENT, "the kernel is NULL");
    return k != NULL;
}

// `names` is NULL for every gradient.
static jit_kernel *intern_derived(jit_kernel *k, const char *word, const char *names) {
    jit_kernel *derived = NULL;
    text spelling = {0};
    text_add(&spelling, word);
    if (names)
        text_format(&spelling, "[%s]", names);
    text_format(&spelling, " %s", k->text.data);
    if (text_status(&spelling) != JIT_OK ||
        kernel_intern(k->context, text_slice(&spelling), k->dtype, &derived) != JIT_OK ||
        kernel_note_gradient(k, derived) != JIT_OK)
        derived = NULL;
    text_free(&spelling);
    return derived;
}

static jit_kernel *loaded(jit_kernel *k) {
    return k && load_usual(k) == JIT_OK ? k : NULL;
}

static jit_kernel *derive(jit_kernel *k, derived_kind kind, const char *word) {
    if (!is_there(k))
        return NULL;
    jit_kernel *derived = k->derived[kind] ?: intern_derived(k, word, NULL);
    if (derived && !k->derived[kind])
        k->derived[kind] = derived;
    return loaded(derived);
}

jit_kernel *jit_backward_for(jit_kernel *kernel, const char *names) {
    if (!is_there(kernel))
        return NULL;
    if (names && !names[strspn(names, NAME_CHARACTERS ", \t\r\n")])
        return loaded(intern_derived(kernel, BACKWARD, names));
    error_set(JIT_ERROR_ARGUMENT, "the gradients' names must be a list such as \"x, w\"");
    return NULL;
}

jit_kernel *jit_for_types(jit_kernel *kernel, const jit_dtype *input_types, size_t count) {
    if (!is_there(kernel))
        return NULL;
    jit_tensor inputs[JIT_MAX_TENSORS] = {0};
    for (size_t i = 0; input_types && i < MIN(count, JIT_MAX_TENSORS); i++)
        inputs[i].dtype = input_types[i];
    jit_status status = kernel_close(&kernel, inputs, MIN(count, JIT_MAX_TENSORS));
    status = status ?: layout_check_inputs(kernel->program, inputs, count);
    return status == JIT_OK ? loaded(kernel) : NULL;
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

// It is parsed first, so that one which saves nothing is not recorded.
static jit_kernel *intern_with_saved(jit_kernel *k) {
    jit_kernel *saving = NULL;
    text spelling = {0};
    text_format(&spelling, VALUE_AND_SAVED " %s", k->text.data);
    program *p = spelling.failed ? NULL : program_parse(text_slice(&spelling), k->dtype, NULL);
    if (p && p->output_count > k->program->output_count)
        (void)kernel_intern(k->context, text_slice(&spelling), k->dtype, &saving);
    program_free(p);
    text_free(&spelling);
    return saving;
}

jit_kernel *kernel_with_saved(jit_kernel *k) {
    if (!k->derived[DERIVED_WITH_SAVED])
        k->derived[DERIVED_WITH_SAVED] =
            program_has_levels(k->program) ? intern_with_saved(k) ?: k : k;
    return k->derived[DERIVED_WITH_SAVED];
}

const jit_signature *jit_signature_of(const jit_kernel *kernel) {
    return kernel ? &kernel->signature : NULL;
}
