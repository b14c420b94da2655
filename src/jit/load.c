#include "jit/load.h"

#include "base/lock.h"
#include "jit/open_types.h"

static placement *find_placement(const jit_kernel *k, const device *d) {
    placement *p = k->placements;
    while (p && p->device != d)
        p = p->next;
    return p;
}

static placement *add_placement(jit_kernel *k, const device *d) {
    jit_context *c = k->context;
    placement *p = arena_alloc(&c->loaded, sizeof *p);
    if (!p)
        return NULL;
    *p = (placement){kernel_request(k, 0, &d->target), &c->supply, &c->modules, d};
    placement_init(p);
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

static jit_status load_on_current_device(jit_kernel *k, bool all) {
    device_visit visit;
    placement *p = NULL;
    TRY(context_enter(k->context, &visit));
    jit_status status = load_placement(k, visit.device, &p);
    if (status == JIT_OK)
        status = all ? placement_load_all(p)
                     : placement_load(p, variant_usual(k->program, &visit.device->target), NULL);
    device_leave(&visit);
    return status;
}

jit_status load_usual(jit_kernel *k) {
    if (kernel_is_open(k))
        return JIT_OK;
    if (k->context->remote)
        return remote_target(k->context->remote) ? JIT_OK : jit_last_status();
    return load_on_current_device(k, false);
}

// Some types that a kernel takes, such as integers, have no gradient.
static jit_status share_types(const jit_kernel *k, jit_kernel *gradient) {
    for (const closed_kernel *c = k->closed; c; c = c->next) {
        jit_status status = kernel_close_for(&(jit_kernel *){gradient}, c->types);
        if (status != JIT_ERROR_KERNEL)
            TRY(status);
    }
    return JIT_OK;
}

static jit_status prepare(jit_kernel *k) {
    for (const closed_kernel *c = k->closed; c; c = c->next)
        TRY(prepare(c->kernel));
    if (!kernel_is_open(k))
        TRY(k->context->remote ? remote_prepare(k->context->remote, kernel_for_daemon(k))
                               : load_on_current_device(k, true));
    for (const gradient_link *g = k->gradients; g; g = g->next) {
        TRY(share_types(k, g->kernel));
        TRY(prepare(g->kernel));
    }
    return JIT_OK;
}

jit_status jit_prepare(jit_kernel *kernel) {
    if (!kernel)
        return kernel_missing();
    if (kernel_is_open(kernel) && !kernel->closed)
        return fail(JIT_ERROR_ARGUMENT,
                    "%s has open types, and has had none yet; prepare the kernel "
                    "that jit_for_types gives",
                    kernel->program->name);
    return prepare(kernel);
}

void unload_all(jit_context *c) {
    for (const jit_kernel *k = c->kernels; k; k = k->next)
        for (placement *p = k->placements; p; p = p->next)
            placement_release(p);
    modules_unload(&c->modules);
    arena_free(&c->loaded);
}
