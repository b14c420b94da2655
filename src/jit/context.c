#include "jit/context.h"

#include "base/lock.h"
#include "supply/fetch.h"

#include <stdlib.h>

const char *jit_version(void) {
    return HIPJIT_VERSION;
}

static jit_status set_up(jit_context *c, const jit_options *options) {
    TRY(settings_load(&c->settings, options, &c->fixed));
    TRY(supply_init(&c->supply, &c->settings, &c->fixed));
    TRY(recorder_init(&c->recorder, &c->settings, &c->fixed));
    if (remote_is_named(c->settings.named.device)) {
        c->remote = remote_create(&c->supply.daemon, &c->settings, fetch_build().text, &c->fixed);
        return c->remote ? JIT_OK : fail_memory();
    }
    if (c->settings.named.device) {
        TRY(device_choice_parse(c->settings.named.device, &c->device));
        c->has_device = true;
    }
    return JIT_OK;
}

jit_context *jit_context_create(const jit_options *options) {
    jit_context *c = calloc(1, sizeof *c);
    if ((c ? set_up(c, options) : fail_memory()) == JIT_OK)
        return c;
    context_free(c);
    return NULL;
}

void context_free(jit_context *c) {
    if (!c)
        return;
    remote_free(c->remote);
    recorder_free(&c->recorder);
    supply_free(&c->supply);
    arena_free(&c->fixed);
    free(c);
}

jit_status context_resolve(jit_context **context) {
    static _Atomic(jit_context *) default_context;
    if (*context || (*context = default_context))
        return JIT_OK;
    jit_context *created = jit_context_create(NULL);
    if (!created)
        return jit_last_status();
    if (atomic_compare_exchange_strong(&default_context, context, created))
        *context = created;
    else
        context_free(created);
    return JIT_OK;
}

static jit_status choose_device(jit_context *c) {
    if (c->remote)
        return fail(JIT_ERROR_ARGUMENT,
                    "this needs a device in the calling process, and the device is 'daemon'");
    lock_take(LOCK_LOAD);
    jit_status status = c->has_device ? JIT_OK : device_detect("", &c->device);
    c->has_device = status == JIT_OK;
    lock_drop(LOCK_LOAD);
    return status;
}

jit_status context_enter(jit_context *c, device_visit *visit) {
    if (!c->has_device)
        TRY(choose_device(c));
    return backends[c->device.backend]->enter(c->device.ordinal, visit);
}

uint64_t jit_count(jit_context *context, jit_counter counter) {
    bool valid = (unsigned)counter < COUNTER_COUNT && context_resolve(&context) == JIT_OK;
    return valid ? context->supply.counters[counter] : 0;
}

const char *jit_target(jit_context *context) {
    if (context_resolve(&context) != JIT_OK)
        return NULL;
    if (context->remote)
        return remote_target(context->remote);
    device_visit visit;
    if (context_enter(context, &visit) != JIT_OK)
        return NULL;
    device_leave(&visit);
    return visit.device->target.name;
}
