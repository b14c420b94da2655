#include "templates/elementwise.h"

#include "embedded.h"
#include "templates/body.h"
#include "templates/module.h"
#include "templates/packing.h"

#include <sys/param.h>

static bool widens_input(const module_writer *m, const node *n, unsigned width) {
    return n->op == OP_CONVERT && n->args[0]->op == OP_INPUT && n->type == JIT_F32 &&
           packing_widens(m->target, n->args[0]->type, width);
}

// The statements read e->x0..., and set e->y0.... For an operand that is converted a vector at a
// time they use e->x0_wide or e->y0_wide, and it is marked as `isPacked`. Returns whether any is.
static bool write_statements(module_writer *m, const kernel_variant *k, const lowered *l,
                             template_scope *operands, text *out) {
    const program *p = k->program;
    statement_writer w = statement_writer_for(&l->order, m->target->backend, &m->declarations);
    node **nodes = arena_alloc(&m->memory, l->order.count * sizeof(node *));
    node *results[JIT_MAX_TENSORS];
    body b = {nodes, 0, results, p->output_count};
    bool any_packed = false;
    out->failed |= !nodes;
    for (size_t i = 0; nodes && i < l->order.count; i++) {
        node *n = l->order.nodes[i];
        if (n->op == OP_INPUT) {
            text_format(out, "    %s t%zu = e->x%zu;\n", source_type(n->type), i, (size_t)n->bits);
        } else if (widens_input(m, n, k->geometry.width)) {
            text_format(out, "    f32 t%zu = e->x%zu_wide;\n", i, (size_t)n->args[0]->bits);
            template_bind(&operands[n->args[0]->bits], "isPacked",
                          template_flag(any_packed = true));
        } else {
            nodes[b.count++] = n;
        }
    }
    for (size_t i = 0; i < p->output_count; i++)
        results[i] = packing_source(m->target, l->results[i], k->geometry.width) ?: l->results[i];
    body_write(m, &w, b, "    ", out);
    for (size_t i = 0; i < p->output_count; i++) {
        bool is_packed = results[i] != l->results[i];
        any_packed |= is_packed;
        template_bind(&operands[p->input_count + i], "isPacked", template_flag(is_packed));
        text_format(out, "    e->y%zu%s = ", i, is_packed ? "_wide" : "");
        statement_write_operand(&w, results[i], out);
        text_add(out, ";\n");
    }
    return any_packed;
}

static jit_status write_maths(module_writer *m, const kernel_variant *k, template_scope *operands,
                              template_scope *scope) {
    lowered l;
    jit_status status = program_lower(k->program, m->target->backend == BACKEND_CPU, &l);
    if (status == JIT_OK) {
        bool rolled =
            l.cost * MIN(k->geometry.width, 8) > m->target->family->tuning->most_unrolled_cost;
        text statements = {0};
        bool any_packed = write_statements(m, k, &l, operands, &statements);
        template_bind(scope, "anyPacked", template_flag(any_packed));
        template_bind(scope, "maths", any_packed ? "wide_maths" : "maths");
        template_bind(scope, "body", text_string(&statements));
        module_write(m, embedded_maths, scope);
        m->kernels.failed |= statements.failed;
        text_free(&statements);
        module_write(m, rolled ? embedded_rolled : embedded_unrolled, scope);
        module_note_needs(m, k->program, &l);
    }
    lowered_free(&l);
    return status;
}

jit_status elementwise_write(module_writer *m, const kernel_variant *k) {
    const program *p = k->program;
    size_t count = p->input_count + p->output_count;
    unsigned width = k->geometry.width, bytes = 0;
    template_scope *operands = arena_alloc(&m->memory, count * sizeof *operands);
    if (!operands)
        return fail_memory();
    for (size_t i = 0; i < count; i++) {
        module_bind_operand(m, p, i, &operands[i]);
        bytes += types[program_operand(p, i)->dtype].size;
        template_bind(&operands[i], "isPacked", template_flag(false));
        template_bind(&operands[i], "vector",
                      module_vector(m, program_operand(p, i)->dtype, width, NULL));
    }
    template_scope scope = {{
        {"operands", .items = operands, .count = count},
        {"inputs", .items = operands, .count = p->input_count},
        {"outputs", .items = operands + p->input_count, .count = p->output_count},
        {"laterOutputs", .items = operands + p->input_count + 1, .count = p->output_count - 1},
        {"keyVector", p->input_count ? module_vector(m, p->inputs[0].dtype, width, NULL) : ""},
        {"resultVector", module_vector(m, p->outputs[0].dtype, width, NULL)},
        {"vectorBytes", module_format(m, "%u", bytes * width)},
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
