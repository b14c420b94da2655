#include "jit/remote.h"

#include "base/lock.h"
#include "client/region.h"
#include "plan/compact.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/queue.h>
#include <unistd.h>

_Static_assert((int)MAX_RANK == (int)WIRE_MAX_RANK, "a layout must fit a message");

enum {
    STAGING_ALIGNMENT = 256,
    STAGING_KEPT = 256 << 20, // new pages cost more than copying to them, so this much is reused
};

typedef struct allocation {
    region memory;
    LIST_ENTRY(allocation) link;
} allocation;

// Under LOCK_REMOTE, but for `target` once `has_target` is set.
typedef struct remote {
    LIST_HEAD(, allocation) allocations;
    region staging;
    pid_t staging_owner;
    bool has_found_daemon;
    target target;
    atomic_bool has_target;
} remote;

bool remote_is_named(const char *device) {
    slice name = slice_trim(slice_of(device ?: ""));
    return name.size == strlen("daemon") && strncasecmp(name.data, "daemon", name.size) == 0;
}

jit_status remote_init(jit_context *c) {
    c->remote = arena_alloc(&c->fixed, sizeof *c->remote);
    return c->remote ? JIT_OK : fail_memory();
}

static void allocation_free(allocation *a) {
    LIST_REMOVE(a, link);
    region_free(&a->memory);
    free(a);
}

void remote_free(jit_context *c) {
    if (!c->remote)
        return;
    for (allocation *a = LIST_FIRST(&c->remote->allocations), *next; a; a = next) {
        next = LIST_NEXT(a, link);
        allocation_free(a);
    }
    region_free(&c->remote->staging);
}

jit_status remote_alloc(jit_context *c, size_t bytes, void **memory) {
    allocation *a = calloc(1, sizeof *a);
    jit_status status = a ? region_create(&a->memory, bytes) : fail_memory();
    if (status != JIT_OK) {
        free(a);
        return status;
    }
    *memory = a->memory.data;
    lock_take(LOCK_REMOTE);
    LIST_INSERT_HEAD(&c->remote->allocations, a, link);
    lock_drop(LOCK_REMOTE);
    return JIT_OK;
}

static allocation *allocation_at(const remote *r, const void *address) {
    allocation *a = LIST_FIRST(&r->allocations);
    while (a && (uintptr_t)address - (uintptr_t)a->memory.data >= a->memory.size)
        a = LIST_NEXT(a, link);
    return a;
}

jit_status remote_release(jit_context *c, void *memory) {
    lock_take(LOCK_REMOTE);
    allocation *a = allocation_at(c->remote, memory);
    bool known = a && a->memory.data == memory;
    if (known)
        allocation_free(a);
    lock_drop(LOCK_REMOTE);
    return known ? JIT_OK
                 : fail(JIT_ERROR_ARGUMENT, "%p is not from this context's jit_alloc", memory);
}

// Under the lock, or a region being withdrawn could lose what is written.
jit_status remote_copy(void *to, const void *from, size_t bytes) {
    lock_take(LOCK_REMOTE);
    memmove(to, from, bytes);
    lock_drop(LOCK_REMOTE);
    return JIT_OK;
}

// A daemon that was never there is a mistake to report. One that goes away is a fault to ride out.
static jit_status judge(jit_context *c, client_outcome outcome) {
    c->remote->has_found_daemon |= outcome != CLIENT_ABSENT && outcome != CLIENT_UNUSABLE;
    if (outcome == CLIENT_FAILED || !c->remote->has_found_daemon)
        return jit_last_status();
    if (outcome != CLIENT_DONE)
        settings_log(&c->settings, "using this process's CPU: %s", jit_last_error());
    return JIT_OK;
}

static jit_status learn_target(jit_context *c) {
    text name = {0};
    client_outcome outcome =
        client_ask(&c->daemon, &(wire_request){.kind = WIRE_DEVICE}, NULL, &name);
    jit_status status = judge(c, outcome);
    if (outcome == CLIENT_DONE) {
        status = target_parse(text_slice(&name), &c->remote->target);
        c->remote->has_target = status == JIT_OK;
    }
    text_free(&name);
    return status;
}

const char *remote_target(jit_context *c) {
    remote *r = c->remote;
    if (r->has_target)
        return r->target.name;
    lock_take(LOCK_REMOTE);
    jit_status status = r->has_target ? JIT_OK : learn_target(c);
    lock_drop(LOCK_REMOTE);
    if (r->has_target)
        return r->target.name;
    device_visit visit;
    return (status ?: cpu_backend.enter(0, &visit)) == JIT_OK ? visit.device->target.name : NULL;
}

static client_outcome ask_about(const jit_kernel *k, wire_request *request,
                                const message_files *files) {
    request->dtype = jit_dtype_name(k->dtype) ?: "";
    request->text = k->text;
    text nothing = {0};
    client_outcome outcome = client_ask(&k->context->daemon, request, files, &nothing);
    text_free(&nothing);
    return outcome;
}

jit_status remote_prepare(const jit_kernel *k) {
    lock_take(LOCK_REMOTE);
    jit_status status =
        judge(k->context, ask_about(k, &(wire_request){.kind = WIRE_PREPARE}, NULL));
    lock_drop(LOCK_REMOTE);
    return status;
}

// Where the daemon finds each operand: in its own allocation, or packed in the staging region.
typedef struct {
    layout shared;
    region *homes[JIT_MAX_TENSORS];
} placing;

// A run that is cut short must leave its inputs whole, so the daemon never works in place.
static bool overwrites_input(const layout *l, unsigned operand) {
    for (unsigned i = 0; operand >= l->first_output && i < l->first_output; i++)
        if (l->data[i] == l->data[operand])
            return true;
    return false;
}

static jit_status choose_home(remote *r, const program *p, const layout *l, unsigned operand,
                              region **home) {
    allocation *a = allocation_at(r, l->data[operand]);
    *home = a && !overwrites_input(l, operand) ? &a->memory : &r->staging;
    if (!a)
        return JIT_OK;
    byte_range range = layout_range(l, operand);
    size_t offset = range.first - (uintptr_t)a->memory.data;
    if (offset < a->memory.size && range.end - range.first <= a->memory.size - offset)
        return JIT_OK;
    return fail(JIT_ERROR_ARGUMENT, "'%s' reaches outside its allocation of %zu bytes",
                operand_parameter(p, operand)->name, a->memory.size);
}

static jit_status reserve_staging(remote *r, size_t size) {
    // After a fork, the parent is still using the one that was inherited.
    if (size == 0 || (size <= r->staging.size && r->staging_owner == getpid()))
        return JIT_OK;
    region_free(&r->staging);
    r->staging_owner = getpid();
    return region_create(&r->staging, size);
}

static jit_status place(remote *r, const program *p, const layout *l, placing *placed) {
    size_t offsets[JIT_MAX_TENSORS], staged = 0;
    for (unsigned i = 0; i < l->operands; i++) {
        TRY(choose_home(r, p, l, i, &placed->homes[i]));
        offsets[i] = staged;
        if (placed->homes[i] == &r->staging)
            staged += roundup(packed_size(l, i), STAGING_ALIGNMENT);
    }
    TRY(reserve_staging(r, staged));
    placed->shared = *l;
    for (unsigned i = 0; i < l->operands; i++) {
        if (placed->homes[i] != &r->staging)
            continue;
        packed_place(&placed->shared, i, r->staging.data + offsets[i]);
        if (i < l->first_output)
            layout_copy(&placed->shared, l, i);
    }
    return JIT_OK;
}

static unsigned file_number(message_files *files, int file) {
    unsigned number = 0;
    while (number < files->count && files->files[number] != file)
        number++;
    if (number == files->count)
        files->files[files->count++] = file;
    return number;
}

static client_outcome send_run(const jit_kernel *k, const layout *l, const placing *placed,
                               const jit_scalar *scalars) {
    const program *p = k->program;
    message_files files = {0};
    wire_request request = {
        .kind = WIRE_RUN,
        .run = {(uint32_t)p->input_count, (uint32_t)p->output_count, (uint32_t)p->scalar_count}};
    for (unsigned i = 0; i < l->operands; i++) {
        tensor_axes axes = {0};
        jit_tensor t = layout_tensor(p, &placed->shared, i, &axes);
        wire_tensor *sent = &request.run.tensors[i];
        *sent =
            (wire_tensor){jit_dtype_name(t.dtype), file_number(&files, placed->homes[i]->file),
                          (uint64_t)((char *)t.data - placed->homes[i]->data), (uint32_t)t.rank};
        memcpy(sent->shape, axes.shape, sizeof sent->shape);
        memcpy(sent->strides, axes.strides, sizeof sent->strides);
    }
    for (size_t i = 0; i < p->scalar_count; i++)
        request.run.scalars[i] = scalars[i];
    return ask_about(k, &request, &files);
}

jit_status remote_run(const jit_kernel *k, const layout *l, const jit_scalar *scalars, bool *done) {
    remote *r = k->context->remote;
    placing placed = {0};
    TRY(place(r, k->program, l, &placed));
    client_outcome outcome = send_run(k, l, &placed, scalars);
    jit_status status = judge(k->context, outcome);
    *done = outcome == CLIENT_DONE;
    // A daemon that was stopped may wake at any time, and write the results over newer data.
    bool may_yet_write = outcome == CLIENT_LOST;
    for (unsigned i = l->first_output; i < l->operands; i++) {
        if (placed.homes[i] == &r->staging && *done)
            layout_copy(l, &placed.shared, i);
        if (placed.homes[i] != &r->staging && may_yet_write)
            status = region_withdraw(placed.homes[i]) ?: status;
    }
    if (may_yet_write || r->staging.size > STAGING_KEPT)
        region_free(&r->staging);
    return status;
}
