// jit_alloc, jit_free, jit_copy and jit_sync.
#include "jit/context.h"

static jit_status enter(jit_context *c, device_visit *visit) {
    TRY(context_resolve(&c));
    return context_enter(c, visit);
}

static jit_status leave(const device_visit *visit, jit_status status) {
    device_leave(visit);
    return status;
}

void *jit_alloc_in(jit_context *context, size_t bytes) {
    device_visit v;
    void *memory = NULL;
    // At least a byte, so that NULL always means failure.
    bool done = enter(context, &v) == JIT_OK &&
                leave(&v, v.device->backend->alloc(v.device, MAX(bytes, 1), &memory)) == JIT_OK;
    return done ? memory : NULL;
}

jit_status jit_free_in(jit_context *context, void *memory) {
    if (!memory)
        return JIT_OK;
    device_visit v;
    TRY(enter(context, &v));
    return leave(&v, v.device->backend->release(v.device, memory));
}

jit_status jit_copy_in(jit_context *context, void *to, const void *from, size_t bytes) {
    if (bytes == 0)
        return JIT_OK;
    if (!to || !from)
        return fail(JIT_ERROR_ARGUMENT, "cannot copy %s NULL", to ? "from" : "to");
    device_visit v;
    TRY(enter(context, &v));
    return leave(&v, v.device->backend->copy(v.device, to, from, bytes));
}

jit_status jit_sync_in(jit_context *context, void *stream) {
    device_visit v;
    TRY(enter(context, &v));
    return leave(&v, v.device->backend->sync(v.device, stream));
}

void *jit_alloc(size_t bytes) {
    return jit_alloc_in(NULL, bytes);
}

jit_status jit_free(void *memory) {
    return jit_free_in(NULL, memory);
}

jit_status jit_copy(void *to, const void *from, size_t bytes) {
    return jit_copy_in(NULL, to, from, bytes);
}

jit_status jit_sync(void *stream) {
    return jit_sync_in(NULL, stream);
}
