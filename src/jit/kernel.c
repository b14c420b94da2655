#include "jit/kernel.h"

#include "base/lock.h"

#include <string.h>

// Kernels that differ only in their names share code, but each has its own signature.
// What an open kernel means for other types shows only in its text.
static void write_meaning(text *meaning, const program *p, slice open_text) {
    text_append(meaning, open_text.data, open_text.size);
    text_format(meaning, "%s %s %s", p->canonical, p->name, p->outputs[0].name);
    for (size_t i = 0; i < p->input_count; i++)
        text_format(meaning, " %s", p->inputs[i].name);
    for (size_t i = 0; i < p->scalar_count; i++)
        text_format(meaning, " %s", p->scalars[i].name);
}

static void blank_if_other(const jit_parameter *own, const jit_parameter *other, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!other || own[i].dtype != other[i].dtype)
            ((jit_parameter *)own)[i].dtype = JIT_NO_DTYPE;
}

// The stand-ins must not show in the signature. A type follows from an open one if it changes with
// them.
static void hide_stand_ins(program *p, slice spelling) {
    jit_dtype others[JIT_MAX_TENSORS] = {0};
    for (size_t i = 0; i < p->written_inputs; i++) {
        jit_dtype own = p->inputs[p->input_count - p->written_inputs + i].dtype;
        others[i] = !type_is_float(own) ? JIT_U32 : own == JIT_F64 ? JIT_F32 : JIT_F64;
    }
    program *other = program_parse_for(spelling, others);
    bool alike =
        other && other->input_count == p->input_count && other->output_count == p->output_count;
    size_t derived = p->input_count - p->written_inputs;
    blank_if_other(p->inputs, alike ? other->inputs : NULL, derived);
    for (size_t i = 0; i < p->written_inputs; i++)
        if (p->open_inputs >> i & 1)
            blank_if_other(&p->inputs[derived + i], NULL, 1);
    blank_if_other(p->outputs, alike ? other->outputs : NULL, p->output_count);
    blank_if_other(p->scalars, alike ? other->scalars : NULL, p->scalar_count);
    program_free(other);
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
    bool is_open = parsed->open_inputs && !dtype;
    if (is_open)
        hide_stand_ins(parsed, spelling);
    if (!is_open && record_kernel(&c->recorder, spelling, dtype) != JIT_OK) {
        program_free(parsed);
        return jit_last_status();
    }
    text meaning = {0};
    write_meaning(&meaning, parsed, is_open ? spelling : slice_of(""));
    lock_take(LOCK_KERNELS);
    *kernel = meaning.failed ? NULL : add_kernel(c, spelling, dtype, text_slice(&meaning), &parsed);
    lock_drop(LOCK_KERNELS);
    text_free(&meaning);
    program_free(parsed);
    return *kernel ? JIT_OK : fail_memory();
}

jit_status kernel_note_gradient(jit_kernel *k, jit_kernel *derived) {
    lock_take(LOCK_KERNELS);
    gradient_link *link = k->gradients;
    while (link && link->kernel != derived)
        link = link->next;
    if (!link && (link = arena_alloc(&k->context->interned, sizeof *link))) {
        *link = (gradient_link){derived, k->gradients};
        k->gradients = link;
    }
    lock_drop(LOCK_KERNELS);
    return link ? JIT_OK : fail_memory();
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
