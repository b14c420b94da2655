#include "supply/module.h"

#include "base/lock.h"
#include "supply/fetch.h"

// Takes the code, and empties the buffer, if the module is new.
static jit_status load_once(module_table *table, const device *d, text *code,
                            const loaded_module **module) {
    digest contents = digest_of(text_slice(code));
    *module = map_get(&table->by_contents, slice_of(contents.hex), (uintptr_t)d);
    if (*module)
        return JIT_OK;
    loaded_module *m = arena_alloc(&table->memory, sizeof *m);
    if (!m)
        return fail_memory();
    *m = (loaded_module){contents, d, *code, NULL};
    TRY(d->backend->load(d, text_slice(code), &m->handle));
    if (!map_put(&table->by_contents, &table->memory, slice_of(m->contents.hex), (uintptr_t)d, m)) {
        d->backend->unload(d, m->handle);
        return fail_memory();
    }
    *code = (text){0};
    *module = m;
    return JIT_OK;
}

jit_status module_load(module_table *table, supply *s, const device *d, const code_request *request,
                       const loaded_module **module) {
    text code = {0};
    jit_status status = (table->fetch ?: fetch_code)(s, request, &code);
    if (status == JIT_OK) {
        lock_take(LOCK_LOAD);
        status = load_once(table, d, &code, module);
        lock_drop(LOCK_LOAD);
    }
    text_free(&code);
    return status;
}

void modules_unload(module_table *table) {
    for (size_t i = 0; i < table->by_contents.capacity; i++) {
        loaded_module *m = table->by_contents.slots[i].value;
        device_visit visit;
        if (m && m->device->backend->enter(m->device->ordinal, &visit) == JIT_OK) {
            m->device->backend->unload(m->device, m->handle);
            device_leave(&visit);
        }
        if (m)
            text_free(&m->code);
    }
    arena_free(&table->memory);
}
