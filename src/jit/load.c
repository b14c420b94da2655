#include "jit/load.h"

#include "base/lock.h"

#include <stdlib.h>

static placement *find_placement(const jit_kernel *k, const device *d) {
    placement *p = k->placements;
    while (p && p->device != d)
        p = p->next;
    return p;
}

static placement *add_placement(jit_kernel *k, const device *d) {
    placement *p = arena_alloc(&k->context->loaded, sizeof *p);
    if (!p)
        return NULL;
    p->program = k->program;
    p->device = d;
    for (variant_id variant = 0; variant < VARIANT_COUNT; variant++)
        p->geometry[variant] = geometry_of(k->program, &d->target, variant);
    p->table_from = k->context->settings.use_tables ? plan_table_threshold(p) : INT64_MAX;
    p->next = k->placements;
    k->placements = p;
    return p;
}

jit_status load_placement(jit_kernel *k, const device *d, placement **p) {
    if ((*p = find_placement(k, d)))
        return JIT_OK;
    lock_take(LOCK_LOAD);
    *p = find_placement(k, d) ?: add_placement(k, d);
    lock_drop(LOCK_LOAD);
    return *p ? JIT_OK : fail_memory();
}

// Runs the dense variant over every possible input. The inputs lie just after the results.
static jit_status compute_table(const placement *p, char *memory, size_t result_bytes) {
    const device *d = p->device;
    unsigned entries = p->geometry[VARIANT_TABLE].table_entries;
    uint16_t *inputs = malloc(entries * sizeof *inputs);
    if (!inputs)
        return fail_memory();
    for (unsigned i = 0; i < entries; i++)
        inputs[i] = (uint16_t)i;
    jit_status status =
        d->backend->copy(d, memory + result_bytes, inputs, entries * sizeof *inputs);
    free(inputs);
    TRY(status);
    layout l;
    TRY(layout_of_array(p->program, memory, memory + result_bytes, entries, &l));
    TRY(plan_launch(p, VARIANT_DENSE, &l, NULL, NULL));
    return d->backend->sync(d, NULL);
}

static uint64_t allocation_id(const device *d, void *memory) {
    return memory && d->backend->allocation_id ? d->backend->allocation_id(memory) : 0;
}

// hipDeviceReset leaves modules loaded, but frees a table with all other memory.
static bool is_loaded(const placement *p, variant_id variant) {
    return p->functions[variant] &&
           (variant != VARIANT_TABLE || allocation_id(p->device, p->table) == p->table_id);
}

static jit_status fill_table(placement *p) {
    const device *d = p->device;
    size_t entries = p->geometry[VARIANT_TABLE].table_entries;
    size_t result_bytes = entries * types[p->program->outputs[0].dtype].size;
    void *memory = NULL;
    TRY(d->backend->alloc(d, result_bytes + entries * sizeof(uint16_t), &memory));
    jit_status status = compute_table(p, memory, result_bytes);
    if (status == JIT_OK) {
        p->table = memory;
        p->table_id = allocation_id(d, memory);
    } else {
        d->backend->release(d, memory);
    }
    return status;
}

static jit_status find_function(jit_kernel *k, placement *p, variant_id variant, void **function) {
    const device *d = p->device;
    code_request request = kernel_request(k, variant, &d->target);
    const loaded_module *module = NULL;
    TRY(module_load(&k->context->modules, &k->context->supply, d, &request, &module));
    slice code = text_slice(&module->code);
    p->overlaps[variant] = k->context->settings.use_overlap && d->backend->can_overlap &&
                           d->backend->can_overlap(code);
    entry_name entry = variant_entry(k->program, variant);
    if (variant == VARIANT_TILE) {
        bool fits = p->geometry[variant].fits_tiles = code_defines(code, entry.name);
        entry = fits ? entry : unfitted_entry(k->program, variant);
    }
    return d->backend->function(d, module->handle, entry.name, plan_shared_limit(p, variant),
                                function);
}

static jit_status load_claimed(jit_kernel *k, placement *p, variant_id variant) {
    if (is_loaded(p, variant))
        return JIT_OK;
    void *function = p->functions[variant];
    if (!function)
        TRY(find_function(k, p, variant, &function));
    if (variant == VARIANT_TABLE && plan_keeps_table(p))
        TRY(fill_table(p));
    p->functions[variant] = function;
    return JIT_OK;
}

static jit_status load_function(jit_kernel *k, placement *p, variant_id variant) {
    if (is_loaded(p, variant))
        return JIT_OK;
    code_request request = kernel_request(k, variant, &p->device->target);
    claim loading;
    TRY(supply_claim(&k->context->supply, &request, &loading));
    jit_status status = load_claimed(k, p, variant);
    claim_drop(&loading);
    return status;
}

jit_status load_variant(jit_kernel *k, placement *p, variant_id variant, void *stream) {
    if (is_loaded(p, variant))
        return JIT_OK;
    if (p->device->backend->is_capturing(p->device, stream)) {
        code_request request = kernel_request(k, variant, &p->device->target);
        return fail(
            JIT_ERROR_ARGUMENT,
            "%s is not loaded, and cannot be while the stream is captured; call jit_prepare "
            "before the capture",
            request_title_of(&request).text);
    }
    if (variant == VARIANT_TABLE)
        TRY(load_function(k, p, VARIANT_DENSE));
    return load_function(k, p, variant);
}

// Loads the first `count` variants. A table only saves time, so one that is not stored where
// compiling is forbidden is done without.
static jit_status load_variants(jit_kernel *k, const device *d, variant_id count) {
    placement *p = NULL;
    TRY(load_placement(k, d, &p));
    for (variant_id variant = 0; variant < count; variant++) {
        if (variant == VARIANT_TABLE && p->table_from == INT64_MAX)
            continue;
        jit_status status = load_variant(k, p, variant, NULL);
        if (variant == VARIANT_TABLE && status == JIT_ERROR_NOT_CACHED)
            p->table_from = INT64_MAX;
        else
            TRY(status);
    }
    return JIT_OK;
}

static jit_status load_on_current_device(jit_kernel *k, variant_id count) {
    device_visit visit;
    TRY(context_enter(k->context, &visit));
    jit_status status = load_variants(k, visit.device, count);
    device_leave(&visit);
    return status;
}

jit_status load_dense(jit_kernel *k) {
    if (k->context->remote)
        return remote_target(k->context->remote) ? JIT_OK : jit_last_status();
    return load_on_current_device(k, VARIANT_DENSE + 1);
}

jit_status jit_prepare(jit_kernel *kernel) {
    if (!kernel)
        return kernel_missing();
    if (kernel->context->remote)
        return remote_prepare(kernel->context->remote, kernel_for_daemon(kernel));
    return load_on_current_device(kernel, VARIANT_COUNT);
}

void unload_all(jit_context *c) {
    for (const jit_kernel *k = c->kernels; k; k = k->next)
        for (const placement *p = k->placements; p; p = p->next) {
            device_visit visit;
            if (p->table && p->device->backend->enter(p->device->ordinal, &visit) == JIT_OK) {
                if (is_loaded(p, VARIANT_TABLE))
                    p->device->backend->release(p->device, p->table);
                device_leave(&visit);
            }
        }
    modules_unload(&c->modules);
    arena_free(&c->loaded);
}
