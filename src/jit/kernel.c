#include "jit/kernel.h"

#include "base/lock.h"
#include "jit/load.h"

#include <string.h>

// Kernels that differ only in their names share code, but each has its own signature.
static void write_meaning(text *meaning, const program *p) {
    text_format(meaning, "%s %s %s", p->canonical, p->name, p->outputs[0].name);
    for (size_t i = 0; i < p->input_count; i++)
        text_format(meaning, " %s", p->inputs[i].name);
    for (size_t i = 0; i < p->scalar_count; i++)
        text_format(meaning, " %s", p->scalars[i].name);
}

// Takes the program, and clears the pointer, if the kernel is new. NULL when there is no memory.
static jit_kernel *add_kernel(jit_context *c, slice spelling, jit_dtype dtype, slice meaning,
                              program **parsed) {
    spelling.data = arena_copy(&c->interned, spelling);
    jit_kernel *k = map_get(&c->kernels_by_meaning, meaning, 0);
    if (!k) {
        meaning.data = arena_copy(&c->interned, meaning);
        k = arena_alloc(&c->interned, sizeof *k);
        if (!k || !spelling.data || !meaning.data ||
            !map_put(&c->kernels_by_meaning, &c->interned, meaning, 0, k))
            return NULL;
        program *p = *parsed;
        *parsed = NULL;
        *k = (jit_kernel){.context = c,
                          .text = spelling,
                          .dtype = dtype,
                          .program = p,
                          .next = c->kernels,
                          .signature = {p->name, p->inputs, p->outputs, p->scalars, p->input_count,
                                        p->output_count, p->scalar_count}};
        c->kernels = k;
    }
    return spelling.data && map_put(&c->kernels_by_text, &c->interned, spelling, dtype, k) ? k
                                                                                           : NULL;
}

jit_status kernel_intern(jit_context *c, slice spelling, jit_dtype dtype, jit_kernel **kernel) {
    lock_take(LOCK_KERNELS);
    *kernel = map_get(&c->kernels_by_text, spelling, dtype);
    lock_drop(LOCK_KERNELS);
    if (*kernel)
        return JIT_OK;

    program *parsed = program_parse(spelling, dtype, NULL);
    if (!parsed)
        return jit_last_status();
    if (record_kernel(&c->supply.recorder, spelling, dtype) != JIT_OK) {
        program_free(parsed);
        return jit_last_status();
    }
    text meaning = {0};
    write_meaning(&meaning, parsed);
    lock_take(LOCK_KERNELS);
    *kernel = meaning.failed ? NULL : add_kernel(c, spelling, dtype, text_slice(&meaning), &parsed);
    lock_drop(LOCK_KERNELS);
    text_free(&meaning);
    program_free(parsed);
    return *kernel ? JIT_OK : fail_memory();
}

jit_status kernel_missing(void) {
    static const char cause[] = "the kernel is NULL";
    // A loop that ignores this error must not repeat it at ever greater length.
    if (strncmp(jit_last_error(), cause, strlen(cause)) == 0)
        return JIT_ERROR_ARGUMENT;
    return fail(JIT_ERROR_ARGUMENT, "%s%s%s", cause,
                jit_last_status() ? ", after this error: " : "", jit_last_error());
}

void kernels_free(jit_context *c) {
    for (jit_kernel *k = c->kernels; k; k = k->next)
        program_free(k->program);
    arena_free(&c->interned);
}

static jit_kernel *request(jit_context *c, const char *spelling, jit_dtype dtype) {
    if (!spelling) {
        error_set(JIT_ERROR_ARGUMENT, "the kernel's text is NULL");
        return NULL;
    }
    jit_kernel *k = NULL;
    // Anything longer is refused for its length, so there is no need to read to its end.
    slice given = {spelling, strnlen(spelling, 2 * (size_t)MAX_KERNEL_TEXT)};
    bool ready = context_resolve(&c) == JIT_OK && kernel_intern(c, given, dtype, &k) == JIT_OK &&
                 load_dense(k) == JIT_OK;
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
    return derived && load_dense(derived) == JIT_OK ? derived : NULL;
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
