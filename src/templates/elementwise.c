#include "templates/elementwise.h"

#include "embedded.h"
#include "templates/body.h"
#include "templates/module.h"

#include <sys/param.h>

static void write_with_body(module_writer *m, bool widened, const program *p, const lowered *l,
                            template_scope *scope) {
    text body = {0};
    body_write(&body, &m->declarations, l, p->output_count, m->target->backend, widened);
    template_bind(scope, "body", text_string(&body));
    module_write(m, widened ? embedded_widened : embedded_maths, scope);
    m->kernels.failed |= body.failed;
    text_free(&body);
}

// Says of each operand whether it is converted a vector at a time, and returns whether any is.
static bool mark_widened(const program *p, const lowered *l, template_scope *operands) {
    bool any = false;
    for (size_t i = 0; i < p->input_count + p->output_count; i++) {
        bool widened = i < p->input_count ? p->inputs[i].dtype == JIT_F16
                                          : body_widens_result(l->results[i - p->input_count]);
        template_bind(&operands[i], "widened", widened ? "1" : "0");
        any |= widened;
    }
    return any;
}

static jit_status write_maths(module_writer *m, const kernel_variant *k, template_scope *operands,
                              template_scope *scope) {
    const program *p = k->program;
    lowered l;
    bool cpu = m->target->backend == BACKEND_CPU;
    jit_status status = program_lower(p, cpu, &l);
    if (status == JIT_OK) {
        bool rolled =
            l.cost * MIN(k->geometry.width, 8) > m->target->family->tuning->most_unrolled_cost;
        write_with_body(m, false, p, &l, scope);
        if (cpu && mark_widened(p, &l, operands))
            write_with_body(m, true, p, &l, scope);
        else
            module_write(m, rolled ? embedded_rolled : embedded_unrolled, scope);
        module_note_needs(m, p, &l);
    }
    lowered_free(&l);
    return status;
}

jit_status elementwise_write(module_writer *m, const kernel_variant *k) {
    const program *p = k->program;
    size_t count = p->input_count + p->output_count;
    unsigned width = k->geometry.width;
    template_scope *operands = arena_alloc(&m->memory, count * sizeof *operands);
    if (!operands)
        return fail_memory();
    for (size_t i = 0; i < count; i++)
        module_bind_operand(m, p, i, width, &operands[i]);
    template_scope scope = {{
        {"operands", .items = operands, .count = count},
        {"inputs", .items = operands, .count = p->input_count},
        {"outputs", .items = operands + p->input_count, .count = p->output_count},
        {"laterOutputs", .items = operands + p->input_count + 1, .count = p->output_count - 1},
        {"keyVector", p->input_count ? module_vector(m, p->inputs[0].dtype, width) : ""},
        {"resultVector", module_vector(m, p->outputs[0].dtype, width)},
        {"resultType", source_type(p->outputs[0].dtype)},
    }};
    module_bind_kernel(m, k, &scope);

    entry_name prefix = kernel_prefix(p);
    if (module_lacks(m, prefix.name, embedded_maths))
        TRY(write_maths(m, k, operands, &scope));
    const char *const *templates = k->source->templates;
    for (size_t i = 0; i < COUNT_OF(k->source->templates) && templates[i]; i++)
        if (module_lacks(m, prefix.name, templates[i]))
            module_write(m, templates[i], &scope);
    return JIT_OK;
}
