#include "supply/placement.h"

#include "base/wait.h"
#include "templates/contents.h"

void placement_init(placement *p) {
    const device *d = p->device;
    p->machine = (machine){d->target.family, d->units, d->lanes};
    for (variant_id id = 0; id < VARIANT_COUNT; id++) {
        geometry *g = &p->variants[id].expected;
        if ((id != VARIANT_TABLE || p->supply->settings->use_tables) &&
            variant_is_wanted(p->request.program, &d->target, id, g))
            p->geometries[id] = g;
    }
}

typedef struct {
    launch_sink sink;
    const device *device;
    const placed_variant *code;
    launch_place where;
    void *borrowed;
} device_sink;

static jit_status queue_launch(launch_sink *sink, const planned_launch *planned) {
    const device_sink *s = (device_sink *)sink;
    device_launch launch = {.function = s->code->functions[planned->function],
                            .grid = {planned->blocks, 1, 1},
                            .block = {planned->lanes, 1, 1},
                            .shared_bytes = planned->shared_bytes,
                            .arguments = (void *[]){(void *)planned->arguments},
                            .stream = s->where.stream,
                            .starts_early = s->code->starts_early,
                            .elements = planned->elements};
    return s->device->backend->launch(s->device, &launch);
}

static jit_status find_scratch(launch_sink *sink, size_t bytes, char **memory) {
    enum { ALIGNMENT = 16 };
    device_sink *s = (device_sink *)sink;
    *memory = s->where.scratch;
    if (*memory && (uintptr_t)*memory % ALIGNMENT)
        return fail(JIT_ERROR_ARGUMENT, "the scratch memory is not aligned to %d bytes", ALIGNMENT);
    if (*memory && bytes <= s->where.scratch_bytes)
        return JIT_OK;
    TRY(s->device->backend->borrow(s->device, bytes, s->where.stream, &s->borrowed));
    *memory = s->borrowed;
    return JIT_OK;
}

static jit_status run(const placement *p, variant_id id, job *j, launch_place where,
                      jit_status (*plan)(const job *, launch_sink *)) {
    device_sink s = {{queue_launch, find_scratch}, p->device, &p->variants[id], where};
    j->geometry = &s.code->stored;
    jit_status status = plan(j, &s.sink);
    if (s.borrowed)
        p->device->backend->give_back(p->device, s.borrowed, where.stream);
    return status;
}

jit_status placement_launch(const placement *p, variant_id id, job *j, launch_place where) {
    j->constants = p->variants[id].constants;
    return run(p, id, j, where, variants[id]->plan);
}

typedef struct {
    launch_sink sink;
    size_t bytes;
} measuring_sink;

static jit_status skip_launch(launch_sink *sink, const planned_launch *planned) {
    (void)sink, (void)planned;
    return JIT_OK;
}

static jit_status note_scratch(launch_sink *sink, size_t bytes, char **memory) {
    ((measuring_sink *)sink)->bytes = bytes;
    *memory = (char *)sink; // the plan only needs an address to count from
    return JIT_OK;
}

jit_status placement_scratch(const placement *p, variant_id id, job *j, size_t *bytes) {
    measuring_sink s = {{skip_launch, note_scratch}};
    j->geometry = &p->variants[id].stored;
    TRY(variants[id]->plan(j, &s.sink));
    *bytes = s.bytes;
    return JIT_OK;
}

static uint64_t allocation_id(const device *d, void *memory) {
    return memory && d->backend->allocation_id ? d->backend->allocation_id(memory) : 0;
}

// hipDeviceReset leaves modules loaded, but frees a variant's constants with all other memory.
static bool is_ready(const placement *p, variant_id id) {
    const placed_variant *v = &p->variants[id];
    return v->is_loaded && allocation_id(p->device, v->constants) == v->allocation_id;
}

static jit_status fill_constants(placement *p, variant_id id) {
    const device *d = p->device;
    placed_variant *v = &p->variants[id];
    job j = placement_job(p, NULL, NULL);
    size_t size =
        variants[id]->constants_size ? variants[id]->constants_size(j.program, &v->stored) : 0;
    if (!size)
        return JIT_OK;
    TRY(d->backend->alloc(d, size, &j.constants));
    jit_status status = run(p, id, &j, (launch_place){0}, variants[id]->plan_constants)
                            ?: d->backend->sync(d, NULL);
    if (status == JIT_OK) {
        v->constants = j.constants;
        v->allocation_id = allocation_id(d, j.constants);
    } else {
        d->backend->release(d, j.constants);
    }
    return status;
}

static jit_status find_code(placement *p, const code_request *request) {
    const device *d = p->device;
    placed_variant *v = &p->variants[request->variant];
    const loaded_module *module = NULL;
    stored_variant stored;
    TRY(module_load(p->modules, p->supply, d, request, &module));
    TRY(contents_find(text_slice(&module->code), request->program,
                      &variants[request->variant]->source, &stored));
    v->stored = stored.geometry;
    v->starts_early = p->supply->settings->use_overlap && d->backend->can_start_early &&
                      d->backend->can_start_early(d);
    for (unsigned i = 0; i < MAX_FUNCTIONS; i++)
        if ((v->stored.functions ?: 1) >> i & 1)
            TRY(d->backend->function(d, module->handle, variant_function(stored.entry, i).name,
                                     v->stored.shared_bytes, &v->functions[i]));
    return JIT_OK;
}

static jit_status load_claimed(placement *p, const code_request *request) {
    placed_variant *v = &p->variants[request->variant];
    if (is_ready(p, request->variant))
        return JIT_OK;
    if (!v->is_loaded)
        TRY(find_code(p, request));
    TRY(fill_constants(p, request->variant));
    p->geometries[request->variant] = &v->stored;
    v->is_loaded = true;
    return JIT_OK;
}

jit_status placement_load(placement *p, variant_id id, void *stream) {
    if (is_ready(p, id))
        return JIT_OK;
    code_request request = p->request;
    request.variant = id;
    if (p->device->backend->is_capturing(p->device, stream))
        return fail(JIT_ERROR_ARGUMENT,
                    "%s is not loaded, and cannot be while the stream is captured; call "
                    "jit_prepare before the capture",
                    request_title_of(&request).text);
    claim loading;
    TRY(supply_claim(p->supply, &request, &loading));
    jit_status status = load_claimed(p, &request);
    claim_drop(&loading);
    return status;
}

jit_status placement_load_all(placement *p) {
    for (variant_id id = 0; id < VARIANT_COUNT; id++) {
        jit_status status = p->geometries[id] ? placement_load(p, id, NULL) : JIT_OK;
        if (status == JIT_ERROR_NOT_CACHED && variant_is_optional(id))
            p->geometries[id] = NULL;
        else
            TRY(status);
    }
    return JIT_OK;
}

// Stored code may have another geometry than was expected, so the choice is made again by that. An
// optional variant is passed over for now if the stream is being captured, and for good if it
// cannot be had.
jit_status placement_choose(placement *p, job *j, void *stream, variant_id *id) {
    for (*id = 0; *id < VARIANT_COUNT; ++*id) {
        if (!(j->geometry = p->geometries[*id]) || !variant_suits(*id, j))
            continue;
        const geometry *chosen_by = j->geometry;
        jit_status status = placement_load(p, *id, stream);
        j->geometry = &p->variants[*id].stored;
        if (status == JIT_OK && (chosen_by == j->geometry || variant_suits(*id, j)))
            return JIT_OK;
        if (status != JIT_OK && (!variant_is_optional(*id) || was_interrupted()))
            return status;
        if (status != JIT_OK && status != JIT_ERROR_ARGUMENT)
            p->geometries[*id] = NULL;
    }
    const target *t = &p->device->target;
    TRY(variant_describe(j->program, t, variant_usual(j->program, t), &(kernel_variant){0}));
    return fail(JIT_ERROR_ARGUMENT, "no variant of %s takes operands of this size",
                j->program->name);
}

void placement_release(placement *p) {
    for (variant_id id = 0; id < VARIANT_COUNT; id++) {
        const device *d = p->device;
        device_visit visit;
        if (!p->variants[id].constants || d->backend->enter(d->ordinal, &visit) != JIT_OK)
            continue;
        if (is_ready(p, id))
            d->backend->release(d, p->variants[id].constants);
        device_leave(&visit);
    }
}
