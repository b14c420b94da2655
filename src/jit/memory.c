// jit_alloc, jit_free, jit_copy and jit_sync.
#include "jit/context.h"

static jit_status leave(const device_visit *visit, jit_status status) {
    device_leave(visit);
    return status;
}

static jit_status allocate(jit_context *c, size_t bytes, void **memory) {
    TRY(context_resolve(&c));
    if (c->remote)
        return shared_alloc(remote_memory(c->remote), bytes, memory);
    device_visit v;
    TRY(context_enter(c, &v));
    return leave(&v, v.device->backend->alloc(v.device, bytes, memory));
}

void *jit_alloc_in(jit_context *context, size_t bytes) {
    void *memory = NULL;
    // At least a byte, so that NULL always means failure.
    return allocate(context, MAX(bytes, 1), &memory) == JIT_OK ? memory : NULL;
}

jit_status jit_free_in(jit_context *context, void *memory) {
    if (!memory)
        return JIT_OK;
    TRY(context_resolve(&context));
    if (context->remote)
        return shared_release(remote_memory(context->remote), memory);
    device_visit v;
    TRY(context_enter(context, &v));
    return leave(&v, v.device->backend->release(v.device, memory));
}

jit_status jit_copy_in(jit_context *context, void *to, const void *from, size_t bytes) {
    if (bytes == 0)
        return JIT_OK;
    if (!to || !from)
        return fail(JIT_ERROR_ARGUMENT, "cannot copy %s NULL", to ? "from" : "to");
    TRY(context_resolve(&context));
    if (context->remote) {
        memmove(to, from, bytes);
        return JIT_OK;
    }
    device_visit v;
    TRY(context_enter(context, &v));
    return leave(&v, v.device->backend->copy(v.device, to, from, bytes));
}

jit_status jit_sync_in(jit_context *context, void *stream) {
    TRY(context_resolve(&context));
    if (context->remote)
        return JIT_OK;
    device_visit v;
    TRY(context_enter(context, &v));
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
