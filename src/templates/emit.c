#include "templates/emit.h"

#include "embedded.h"
#include "templates/module.h"
#include "templates/prelude.h"

static jit_status write_kernel(module_writer *m, const kernel_variant *k) {
    const char *const *headers = k->source->arguments;
    for (size_t i = 0; i < COUNT_OF(k->source->arguments) && headers[i]; i++)
        if (module_lacks(m, "", headers[i]))
            module_write(m, headers[i], &(template_scope){0});
    m->needs.full_optimizer |= k->source->computes_indices;
    return k->source->write(m, k);
}

jit_status emit_module(const kernel_variant *kernels, size_t count, const target *t, text *source,
                       source_needs *needs) {
    module_writer m = {.target = t};
    text whole = {0};
    jit_status status = JIT_OK;
    for (size_t i = 0; i < count && status == JIT_OK; i++)
        status = write_kernel(&m, &kernels[i]);
    if (status == JIT_OK) {
        prelude_write(&whole, t, text_slice(&m.declarations));
        text_append(&whole, m.kernels.data, m.kernels.size);
        whole.failed |= m.kernels.failed || m.declarations.failed;
        status = whole.failed ? fail_memory() : template_prune(source, text_slice(&whole));
    }
    if (needs)
        *needs = m.needs;
    text_free(&whole);
    text_free(&m.kernels);
    text_free(&m.declarations);
    arena_free(&m.memory);
    return status;
}

const char *emit_generator_hash(void) {
    return GENERATOR_HASH;
}
