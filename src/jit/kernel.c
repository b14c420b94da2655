#include "jit/kernel.h"

#include "base/lock.h"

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
    if (record_kernel(&c->recorder, spelling, dtype) != JIT_OK) {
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
