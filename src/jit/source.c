// jit_source and jit_source_launch.
#include "base/lock.h"
#include "jit/context.h"
#include "supply/source_job.h"
#include "supply/user_source.h"

// Functions are interned beside kernels, whose tags are types.
static const uint64_t function_tag = UINT64_MAX;

typedef struct loaded_function {
    const device *device;
    void *module, *handle;
    atomic_uint shared_bytes; // the most that the device has been told to allow it
    struct loaded_function *next;
} loaded_function;

struct jit_function {
    jit_context *context;
    slice bytes;
    _Atomic(loaded_function *) loaded;
};

static jit_function *add_function(jit_context *c, slice bytes) {
    jit_function *f = arena_alloc(&c->interned, sizeof *f);
    bytes.data = arena_copy(&c->interned, bytes);
    if (!f || !bytes.data)
        return NULL;
    *f = (jit_function){.context = c, .bytes = bytes};
    return map_put(&c->kernels_by_meaning, &c->interned, bytes, function_tag, f) ? f : NULL;
}

static jit_status intern(jit_context *c, slice bytes, jit_function **f) {
    lock_take(LOCK_KERNELS);
    *f = map_get(&c->kernels_by_meaning, bytes, function_tag);
    lock_drop(LOCK_KERNELS);
    if (*f)
        return JIT_OK;

    arena scratch = {0};
    jit_source_code code;
    jit_status status = user_source_read(bytes, &scratch, &code);
    if (status == JIT_OK)
        status = record_source(&c->recorder, &code);
    arena_free(&scratch);
    TRY(status);
    lock_take(LOCK_KERNELS);
    *f = map_get(&c->kernels_by_meaning, bytes, function_tag) ?: add_function(c, bytes);
    lock_drop(LOCK_KERNELS);
    return *f ? JIT_OK : fail_memory();
}

static loaded_function *find_loaded(const jit_function *f, const device *d) {
    loaded_function *l = f->loaded;
    while (l && l->device != d)
        l = l->next;
    return l;
}

static jit_status add_loaded(jit_function *f, const device *d, const code_request *request,
                             loaded_function **added) {
    jit_context *c = f->context;
    const loaded_module *module = NULL;
    void *handle = NULL;
    TRY(module_load(&c->modules, &c->supply, d, request, &module));
    TRY(d->backend->function(d, module->handle, user_source_entry(f->bytes), 0, &handle));
    lock_take(LOCK_LOAD);
    if ((*added = arena_alloc(&c->loaded, sizeof **added))) {
        **added = (loaded_function){
            .device = d, .module = module->handle, .handle = handle, .next = f->loaded};
        f->loaded = *added;
    }
    lock_drop(LOCK_LOAD);
    return *added ? JIT_OK : fail_memory();
}

static jit_status load(jit_function *f, const device *d, void *stream, loaded_function **l) {
    if ((*l = find_loaded(f, d)))
        return JIT_OK;
    TRY(source_job_check_target(&d->target));
    if (d->backend->is_capturing(d, stream))
        return fail(JIT_ERROR_ARGUMENT,
                    "'%s' is not loaded on this device, and cannot be while the stream is "
                    "captured; call jit_source there before the capture",
                    user_source_entry(f->bytes));
    code_request request = {REQUEST_SOURCE, f->bytes, .target = &d->target};
    claim loading;
    TRY(supply_claim(&f->context->supply, &request, &loading));
    jit_status status = (*l = find_loaded(f, d)) ? JIT_OK : add_loaded(f, d, &request, l);
    claim_drop(&loading);
    return status;
}

static jit_status request(jit_context *c, const jit_source_code *code, jit_function **f) {
    if (!code)
        return fail(JIT_ERROR_ARGUMENT, "the source is NULL");
    TRY(check_struct_version("jit_source_code", code->version));
    TRY(context_resolve(&c));
    text bytes = {0};
    jit_status status = user_source_write(code, &bytes);
    if (status == JIT_OK)
        status = intern(c, text_slice(&bytes), f);
    text_free(&bytes);
    TRY(status);

    device_visit visit;
    loaded_function *l = NULL;
    TRY(context_enter(c, &visit));
    status = load(*f, visit.device, NULL, &l);
    device_leave(&visit);
    return status;
}

jit_function *jit_source_in(jit_context *context, const jit_source_code *code) {
    jit_function *f = NULL;
    return request(context, code, &f) == JIT_OK ? f : NULL;
}

jit_function *jit_source(const jit_source_code *code) {
    return jit_source_in(NULL, code);
}

// CUDA must be asked before a launch uses much shared memory.
static jit_status allow_shared(const jit_function *f, loaded_function *l, unsigned bytes) {
    if (bytes <= l->shared_bytes)
        return JIT_OK;
    void *same = NULL;
    lock_take(LOCK_DEVICES);
    bytes = MAX(bytes, l->shared_bytes);
    jit_status status = l->device->backend->function(l->device, l->module,
                                                     user_source_entry(f->bytes), bytes, &same);
    if (status == JIT_OK)
        l->shared_bytes = bytes;
    lock_drop(LOCK_DEVICES);
    return status;
}

static jit_status launch_on(jit_function *f, const device *d, const jit_source_call *call) {
    loaded_function *l = NULL;
    TRY(load(f, d, call->stream, &l));
    TRY(allow_shared(f, l, call->shared_bytes));
    device_launch launch = {.function = l->handle,
                            .shared_bytes = call->shared_bytes,
                            .arguments = call->arguments,
                            .stream = call->stream};
    for (size_t i = 0; i < COUNT_OF(launch.grid); i++) {
        launch.grid[i] = call->grid[i];
        launch.block[i] = call->block[i];
    }
    return d->backend->launch(d, &launch);
}

jit_status jit_source_launch(jit_function *function, const jit_source_call *call) {
    if (!function || !call)
        return fail(JIT_ERROR_ARGUMENT, "the %s is NULL", function ? "call" : "function");
    TRY(check_struct_version("jit_source_call", call->version));
    const unsigned *grid = call->grid, *block = call->block;
    if (!grid[1] || !grid[2] || !block[0] || !block[1] || !block[2])
        return fail(JIT_ERROR_ARGUMENT,
                    "the grid is (%u, %u, %u) and the block (%u, %u, %u); a dimension that is not "
                    "used must be 1",
                    grid[0], grid[1], grid[2], block[0], block[1], block[2]);
    if (!grid[0])
        return JIT_OK;
    device_visit visit;
    TRY(context_enter(function->context, &visit));
    jit_status status = launch_on(function, visit.device, call);
    device_leave(&visit);
    return status;
}
