#include "templates/emit.h"

#include "base/map.h"
#include "embedded.h"
#include "templates/body.h"
#include "templates/prelude.h"
#include "templates/template.h"

#include <stdarg.h>
#include <stdio.h>

// Past this cost for eight copies of the maths, or for a shorter vector's, more copies slow the
// compiler down and no longer speed the kernel up.
enum { MOST_UNROLLED_COST = 768 };

typedef struct {
    const target *target;
    arena memory;
    map written; // the pieces that kernels share, by name and template
    text kernels, declarations;
    source_needs needs;
} module;

static PRINTF_LIKE(2) const char *formatted(module *m, const char *format, ...) {
    char value[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    const char *copy = arena_copy(&m->memory, slice_of(value));
    m->kernels.failed |= !copy;
    return copy ? copy : "";
}

static bool is_first_use(module *m, const char *name, const char *template) {
    if (map_get(&m->written, slice_of(name), (uintptr_t) template))
        return false;
    m->kernels.failed |= !map_put(&m->written, &m->memory, slice_of(name), (uintptr_t) template, m);
    return true;
}

static void write_template(module *m, const char *template, const template_scope *scope) {
    template_expand(&m->kernels, template, scope);
    text_add(&m->kernels, "\n");
}

static const char *vector_type(module *m, jit_dtype type, unsigned width) {
    return formatted(m, "%sx%u", source_type(type), width);
}

static void describe_operand(module *m, const program *p, size_t index, unsigned width,
                             template_scope *scope) {
    bool input = index < p->input_count;
    size_t number = input ? index : index - p->input_count;
    jit_dtype type = (input ? p->inputs : p->outputs)[number].dtype;
    const char *vector = vector_type(m, type, width);
    *scope = (template_scope){{
        {"widened", ""},
        {"name", formatted(m, "%c%zu", input ? 'x' : 'y', number)},
        {"index", formatted(m, "%zu", index)},
        {"type", source_type(type)},
        {"vector", vector},
        {"width", formatted(m, "%u", width)},
    }};
    if (is_first_use(m, vector, embedded_vector))
        write_template(m, embedded_vector, scope);
}

static void note_needs(const program *p, const lowered *l, source_needs *needs) {
    for (size_t i = 0; i < p->output_count; i++)
        needs->paired_maths |= p->outputs[i].dtype == JIT_F32;
    for (size_t i = 0; i < l->order.count; i++) {
        const node *n = l->order.nodes[i];
        needs->device_library |= body_calls_vendor(n);
        needs->full_optimizer |= n->type == JIT_F64;
    }
}

// The scope's first binding is filled here, with the body.
static void write_with_body(module *m, bool widened, const program *p, const lowered *l,
                            template_scope *scope) {
    text body = {0};
    body_write(&body, &m->declarations, l, p->output_count, m->target->backend, widened);
    scope->bindings[0].value = text_string(&body);
    write_template(m, widened ? embedded_widened : embedded_maths, scope);
    m->kernels.failed |= body.failed;
    text_free(&body);
}

// Fills each operand's first binding, and says whether any is converted a vector at a time.
static bool mark_widened(const program *p, const lowered *l, template_scope *operands) {
    bool any = false;
    for (size_t i = 0; i < p->input_count + p->output_count; i++) {
        bool widened = i < p->input_count ? p->inputs[i].dtype == JIT_F16
                                          : body_widens_result(l->results[i - p->input_count]);
        operands[i].bindings[0].value = widened ? "1" : "0";
        any |= widened;
    }
    return any;
}

static jit_status write_maths(module *m, const program *p, unsigned width, template_scope *operands,
                              template_scope *scope) {
    lowered l;
    bool cpu = m->target->backend == BACKEND_CPU;
    jit_status status = program_lower(p, cpu, &l);
    if (status == JIT_OK) {
        bool rolled = !cpu && l.cost * MIN(width, 8) > MOST_UNROLLED_COST;
        write_with_body(m, false, p, &l, scope);
        if (cpu && mark_widened(p, &l, operands))
            write_with_body(m, true, p, &l, scope);
        else
            write_template(m, rolled ? embedded_rolled : embedded_unrolled, scope);
        note_needs(p, &l, &m->needs);
    }
    lowered_free(&l);
    return status;
}

static jit_status write_kernel(module *m, const program *p, variant_id variant) {
#define TEMPLATE(id, name) embedded_##name,
    static const char *const templates[VARIANT_COUNT] = {VARIANTS(TEMPLATE)};
    geometry g = geometry_of(p, m->target, variant);
    if (variant == VARIANT_TABLE && !g.table_entries)
        return fail(JIT_ERROR_ARGUMENT,
                    "the table variant needs one 8- or 16-bit input, one output, "
                    "and room for every result in the shared memory of %s",
                    m->target->name);

    size_t count = p->input_count + p->output_count;
    template_scope operands[JIT_MAX_TENSORS];
    for (size_t i = 0; i < count; i++)
        describe_operand(m, p, i, g.width, &operands[i]);
    const char *prefix = formatted(m, "%s", kernel_prefix(p).name);
    const char *entry = formatted(m, "%s", variant_entry(p, variant).name);
    template_scope scope = {{
        {"body", ""},
        {"k", prefix},
        {"entry", entry},
        {"operands", .items = operands, .count = count},
        {"inputs", .items = operands, .count = p->input_count},
        {"outputs", .items = operands + p->input_count, .count = p->output_count},
        {"laterOutputs", .items = operands + p->input_count + 1, .count = p->output_count - 1},
        {"inputCount", formatted(m, "%zu", p->input_count)},
        {"operandCount", formatted(m, "%zu", count)},
        {"scalarSlots", formatted(m, "%zu", MAX(p->scalar_count, 1))},
        {"width", formatted(m, "%u", g.width)},
        {"lanes", formatted(m, "%u", g.lanes)},
        {"passes", formatted(m, "%u", g.passes)},
        {"widthBits", formatted(m, "%d", __builtin_ctz(g.width))},
        {"longGathers", g.long_gathers ? "1" : "0"},
        {"singleInputs", formatted(m, "%u", g.single_inputs)},
        {"entries", formatted(m, "%u", g.table_entries)},
        {"keyVector", p->input_count ? vector_type(m, p->inputs[0].dtype, g.width) : ""},
        {"resultVector", vector_type(m, p->outputs[0].dtype, g.width)},
        {"resultType", source_type(p->outputs[0].dtype)},
    }};
    if (is_first_use(m, prefix, embedded_maths))
        TRY(write_maths(m, p, g.width, operands, &scope));
    m->needs.full_optimizer |= variant_walks(variant);
    if (variant_walks(variant) && is_first_use(m, prefix, embedded_walk))
        write_template(m, embedded_walk, &scope);
    if (!is_first_use(m, entry, templates[variant]))
        return JIT_OK;
    if (variant == VARIANT_TILE) {
        write_template(m, embedded_tile_places, &scope);
        write_template(m, embedded_tile_singly, &scope);
    }
    write_template(m, templates[variant], &scope);
    return JIT_OK;
}

jit_status emit_module(const kernel_variant *kernels, size_t count, const target *t, text *source,
                       source_needs *needs) {
    module m = {.target = t};
    text whole = {0};
    jit_status status = JIT_OK;
    for (size_t i = 0; i < count && status == JIT_OK; i++)
        status = write_kernel(&m, kernels[i].program, kernels[i].variant);
    if (status == JIT_OK) {
        prelude_write(&whole, t->backend, text_slice(&m.declarations));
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
