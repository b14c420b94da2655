#include "supply/module.h"

#include "supply/fetch.h"

// Takes the code, and empties the buffer, if the module is new.
static jit_status load_once(jit_context *c, const device *d, text *code,
                            const loaded_module **module) {
    digest contents = digest_of(text_slice(code));
    *module = map_get(&c->modules, slice_of(contents.hex), (uintptr_t)d);
    if (*module)
        return JIT_OK;
    loaded_module *m = arena_alloc(&c->loaded, sizeof *m);
    if (!m)
        return fail_memory();
    *m = (loaded_module){contents, d, *code, NULL};
    TRY(d->backend->load(d, text_slice(code), &m->handle));
    if (!map_put(&c->modules, &c->loaded, slice_of(m->contents.hex), (uintptr_t)d, m)) {
        d->backend->unload(d, m->handle);
        return fail_memory();
    }
    *code = (text){0};
    *module = m;
    return JIT_OK;
}

jit_status module_load(jit_context *c, const device *d, const code_request *request,
                       const loaded_module **module) {
    text code = {0};
    jit_status status = fetch_code(c, request, &code);
    if (status == JIT_OK)
        status = load_once(c, d, &code, module);
    text_free(&code);
    return status;
}

void modules_unload(jit_context *c) {
    for (size_t i = 0; i < c->modules.capacity; i++) {
        loaded_module *m = c->modules.slots[i].value;
        device_visit visit;
        if (m && m->device->backend->enter(m->device->ordinal, &visit) == JIT_OK) {
            m->device->backend->unload(m->device, m->handle);
            device_leave(&visit);
        }
        if (m)
            text_free(&m->code);
    }
}
