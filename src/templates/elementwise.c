#include "templates/elementwise.h"

#include "embedded.h"
#include "templates/body.h"
#include "templates/module.h"

#include <sys/param.h>

static bool widens_input(const node *n) {
    return n->op == OP_CONVERT && n->args[0]->op == OP_INPUT && n->args[0]->type == JIT_F16 &&
           n->type == JIT_F32;
}

static bool widens_result(const node *n) {
    return n->op == OP_CONVERT && n->type == JIT_F16 && n->args[0]->type == JIT_F32;
}

// The statements read e->x0..., and set e->y0.... If `widened`, they take an f16 input's value from
// e->x0_wide, and leave in e->y0_wide a result that only needs rounding to f16.
static void write_statements(module_writer *m, bool widened, const program *p, const lowered *l,
                             text *out) {
    statement_writer w = statement_writer_for(&l->order, m->target->backend, &m->declarations);
    node **nodes = arena_alloc(&m->memory, l->order.count * sizeof(node *));
    node *results[JIT_MAX_TENSORS];
    body b = {nodes, 0, results, p->output_count};
    out->failed |= !nodes;
    for (size_t i = 0; nodes && i < l->order.count; i++) {
        node *n = l->order.nodes[i];
        if (n->op == OP_INPUT)
            text_format(out, "    %s t%zu = e->x%zu;\n", source_type(n->type), i, (size_t)n->bits);
        else if (widened && widens_input(n))
            text_format(out, "    f32 t%zu = e->x%zu_wide;\n", i, (size_t)n->args[0]->bits);
        else
            nodes[b.count++] = n;
    }
    for (size_t i = 0; i < p->output_count; i++)
        results[i] =
            widened && widens_result(l->results[i]) ? l->results[i]->args[0] : l->results[i];
    body_write(m, &w, b, "    ", out);
    for (size_t i = 0; i < p->output_count; i++) {
        text_format(out, "    e->y%zu%s = ", i, results[i] == l->results[i] ? "" : "_wide");
        statement_write_operand(&w, results[i], out);
        text_add(out, ";\n");
    }
}

static void write_with_body(module_writer *m, bool widened, const program *p, const lowered *l,
                            template_scope *scope) {
    text statements = {0};
    write_statements(m, widened, p, l, &statements);
    template_bind(scope, "body", text_string(&statements));
    module_write(m, widened ? embedded_widened : embedded_maths, scope);
    m->kernels.failed |= statements.failed;
    text_free(&statements);
}

// Says of each operand whether it is converted a vector at a time, and returns whether any is.
static bool mark_widened(const program *p, const lowered *l, template_scope *operands) {
    bool any = false;
    for (size_t i = 0; i < p->input_count + p->output_count; i++) {
        bool widened = i < p->input_count ? p->inputs[i].dtype == JIT_F16
                                          : widens_result(l->results[i - p->input_count]);
        template_bind(&operands[i], "widened", template_flag(widened));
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
    for (size_t i = 0; i < count; i++) {
        module_bind_operand(m, p, i, &operands[i]);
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
