#include "templates/module.h"

#include "base/hash.h"
#include "embedded.h"
#include "templates/statement.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

const char *module_format(module_writer *m, const char *format, ...) {
    char value[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    const char *copy = arena_copy(&m->memory, slice_of(value));
    m->kernels.failed |= !copy;
    return copy ? copy : "";
}

bool module_lacks(module_writer *m, const char *name, const char *template) {
    uint64_t tag = hash_bytes(slice_of(name), 0);
    if (map_get(&m->written, slice_of(template), tag))
        return false;
    m->kernels.failed |= !map_put(&m->written, &m->memory, slice_of(template), tag, m);
    return true;
}

void module_write(module_writer *m, const char *template, const template_scope *scope) {
    template_expand(&m->kernels, template, scope);
    text_add(&m->kernels, "\n");
}

const char *module_vector(module_writer *m, jit_dtype type, unsigned width, const char *more) {
    const char *vector = module_format(m, "%sx%u", source_type(type), width);
    const char *templates[] = {embedded_vector, more};
    for (size_t i = 0; i < COUNT_OF(templates) && templates[i]; i++)
        if (module_lacks(m, vector, templates[i]))
            module_write(m, templates[i],
                         &(template_scope){{{"vector", vector},
                                            {"type", source_type(type)},
                                            {"width", module_format(m, "%u", width)}}});
    return vector;
}

void module_note_needs(module_writer *m, const program *p, const lowered *l) {
    for (size_t i = 0; i < p->output_count; i++)
        m->needs.paired_maths |= p->outputs[i].dtype == JIT_F32 || program_has_levels(p);
    for (size_t i = 0; i < l->order.count; i++) {
        const node *n = l->order.nodes[i];
        m->needs.device_library |= node_calls_vendor(n);
        m->needs.full_optimizer |= n->type == JIT_F64;
    }
}

void module_bind_kernel(module_writer *m, const kernel_variant *k, template_scope *scope) {
    const program *p = k->program;
    template_bind(scope, "k", module_format(m, "%s", kernel_prefix(p).name));
    template_bind(scope, "entry", module_format(m, "%s", variant_entry(p, k->source).name));
    template_bind(scope, "inputCount", module_format(m, "%zu", p->input_count));
    template_bind(scope, "operandCount", module_format(m, "%zu", p->input_count + p->output_count));
    template_bind(scope, "scalarSlots", module_format(m, "%zu", MAX(p->scalar_count, 1)));
#define BIND(field, name) template_bind(scope, name, module_format(m, "%u", k->geometry.field));
    GEOMETRY(BIND)
#undef BIND
}

void module_bind_operand(module_writer *m, const program *p, size_t index, template_scope *scope) {
    bool input = index < p->input_count;
    size_t number = input ? index : index - p->input_count;
    jit_dtype type = (input ? p->inputs : p->outputs)[number].dtype;
    template_bind(scope, "name", module_format(m, "%c%zu", input ? 'x' : 'y', number));
    template_bind(scope, "index", module_format(m, "%zu", index));
    template_bind(scope, "type", source_type(type));
}
