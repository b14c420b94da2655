#include "client/remote.h"

#include "base/clock.h"
#include "base/lock.h"
#include "device/device.h"
#include "plan/compact.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

_Static_assert((int)MAX_RANK == (int)WIRE_MAX_RANK, "a layout must fit a message");

enum {
    STAGING_ALIGNMENT = 256,
    WRITER_SECONDS = 3, // for an executor to finish the run of a daemon that is lost
};

struct remote {
    client *daemon;
    const settings *settings;
    const char *build;
    atomic_bool has_found_daemon, has_target;

    shared_memory memory;
    target target; // under LOCK_REMOTE until `has_target` is set
};

bool remote_is_named(const char *device) {
    slice name = slice_trim(slice_of(device ?: ""));
    return name.size == strlen("daemon") && strncasecmp(name.data, "daemon", name.size) == 0;
}

remote *remote_create(client *daemon, const settings *s, const char *build, arena *a) {
    remote *r = arena_alloc(a, sizeof *r);
    if (r)
        *r = (remote){daemon, s, arena_copy(a, slice_of(build))};
    return r && r->build ? r : NULL;
}

void remote_free(remote *r) {
    if (r)
        shared_memory_free(&r->memory);
}

shared_memory *remote_memory(remote *r) {
    return &r->memory;
}

// A daemon that was never there is a mistake to report. One that goes away is a fault to ride out.
static jit_status judge(remote *r, client_outcome outcome) {
    if (outcome != CLIENT_ABSENT && outcome != CLIENT_UNUSABLE)
        r->has_found_daemon = true;
    if (outcome == CLIENT_FAILED || outcome == CLIENT_INTERRUPTED || !r->has_found_daemon)
        return jit_last_status();
    if (outcome != CLIENT_DONE)
        settings_log(r->settings, "using this process's CPU: %s", jit_last_error());
    return JIT_OK;
}

static jit_status learn_target(remote *r) {
    text name = {0};
    client_outcome outcome =
        client_ask(r->daemon, &(wire_request){.kind = WIRE_DEVICE}, NULL, &name);
    jit_status status = judge(r, outcome);
    lock_take(LOCK_REMOTE);
    if (outcome == CLIENT_DONE && !r->has_target) {
        status = target_parse(text_slice(&name), &r->target);
        r->has_target = status == JIT_OK;
    }
    lock_drop(LOCK_REMOTE);
    text_free(&name);
    return status;
}

const char *remote_target(remote *r) {
    if (!r->has_target && learn_target(r) != JIT_OK)
        return NULL;
    if (r->has_target)
        return r->target.name;
    device_visit visit;
    return cpu_backend.enter(0, &visit) == JIT_OK ? visit.device->target.name : NULL;
}

// Another build may read the text differently.
static client_outcome ask_about(remote *r, remote_kernel k, wire_request *request,
                                const message_files *files) {
    request->dtype = jit_dtype_name(k.dtype) ?: "";
    request->text = k.text;
    request->build = r->build;
    text nothing = {0};
    client_outcome outcome = client_ask(r->daemon, request, files, &nothing);
    text_free(&nothing);
    return outcome;
}

jit_status remote_prepare(remote *r, remote_kernel k) {
    return judge(r, ask_about(r, k, &(wire_request){.kind = WIRE_PREPARE}, NULL));
}

// Where the daemon finds each operand: in its own allocation, or packed in the staging region.
typedef struct {
    layout shared;
    region *homes[JIT_MAX_TENSORS], staging;
    char *before[JIT_MAX_TENSORS]; // see packed_fill()
} placing;

// A run that is cut short must leave its inputs whole, so the daemon never works in place.
static bool overwrites_input(const layout *l, unsigned operand) {
    for (unsigned i = 0; operand >= l->first_output && i < l->first_output; i++)
        if (l->data[i] == l->data[operand])
            return true;
    return false;
}

static jit_status choose_home(remote *r, const program *p, const layout *l, unsigned operand,
                              placing *placed) {
    region *own = shared_region_at(&r->memory, l->data[operand]);
    bool is_shared = own && !own->is_withdrawn && !overwrites_input(l, operand);
    placed->homes[operand] = is_shared ? own : &placed->staging;
    if (!own)
        return JIT_OK;
    byte_range range = layout_range(l, operand);
    size_t offset = range.first - (uintptr_t)own->data;
    if (offset < own->size && range.end - range.first <= own->size - offset)
        return JIT_OK;
    return fail(JIT_ERROR_ARGUMENT, "'%s' reaches outside its allocation of %zu bytes",
                program_operand(p, operand)->name, own->size);
}

static jit_status place(remote *r, const program *p, const layout *l, placing *placed) {
    size_t offsets[JIT_MAX_TENSORS], staged = 0;
    for (unsigned i = 0; i < l->operands; i++) {
        lock_take(LOCK_REMOTE);
        jit_status status = choose_home(r, p, l, i, placed);
        lock_drop(LOCK_REMOTE);
        TRY(status);
        offsets[i] = staged;
        if (placed->homes[i] == &placed->staging) // even an empty operand needs a file
            staged += roundup(packed_size(l, i) ?: 1, STAGING_ALIGNMENT);
    }
    TRY(shared_take_staging(&r->memory, staged, &placed->staging));
    placed->shared = *l;
    for (unsigned i = 0; i < l->operands; i++) {
        if (placed->homes[i] != &placed->staging)
            continue;
        packed_place(&placed->shared, i, placed->staging.data + offsets[i]);
        TRY(packed_fill(p, &placed->shared, l, i, &placed->before[i]));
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

static client_outcome send_run(remote *r, remote_kernel k, const layout *l, const placing *placed,
                               const jit_scalar *scalars) {
    const program *p = k.program;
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
    return ask_about(r, k, &request, &files);
}

// The connection has been shut, so the run cannot start any more, but it may have started already.
// An executor that is frozen in it could wake at any time, and write its results over newer data.
static jit_status reclaim_outputs(const layout *l, const placing *placed) {
    jit_status status = JIT_OK;
    double deadline = clock_now() + WRITER_SECONDS;
    for (unsigned i = l->first_output; i < l->operands; i++) {
        region *home = placed->homes[i];
        bool in_use = false;
        while ((in_use = home != &placed->staging && region_is_in_use(home)) &&
               clock_now() < deadline)
            usleep(200);
        if (!in_use)
            continue;
        byte_range range = layout_range(l, i);
        uintptr_t start = (uintptr_t)home->data;
        lock_take(LOCK_REMOTE);
        status = region_withdraw(home, range.first - start, range.end - start) ?: status;
        lock_drop(LOCK_REMOTE);
    }
    return status;
}

// Another thread's run may have withdrawn an allocation, which hides what the daemon wrote there.
static bool collect_outputs(const layout *l, const placing *placed) {
    bool arrived = true;
    lock_take(LOCK_REMOTE);
    for (unsigned i = l->first_output; i < l->operands; i++)
        arrived &= !placed->homes[i]->is_withdrawn;
    lock_drop(LOCK_REMOTE);
    for (unsigned i = l->first_output; arrived && i < l->operands; i++)
        if (placed->homes[i] == &placed->staging)
            layout_copy(l, &placed->shared, i, placed->before[i]);
    return arrived;
}

static jit_status run_placed(remote *r, remote_kernel k, const layout *l, placing *placed,
                             const jit_scalar *scalars, bool *done) {
    client_outcome outcome = send_run(r, k, l, placed, scalars);
    jit_status status = judge(r, outcome);
    *done = outcome == CLIENT_DONE && collect_outputs(l, placed);
    if (outcome == CLIENT_LOST || outcome == CLIENT_INTERRUPTED) {
        status = reclaim_outputs(l, placed) ?: status;
        region_free(&placed->staging);
    }
    return status;
}

jit_status remote_run(remote *r, remote_kernel k, const layout *l, const jit_scalar *scalars,
                      bool *done) {
    placing placed = {0};
    jit_status status =
        place(r, k.program, l, &placed) ?: run_placed(r, k, l, &placed, scalars, done);
    shared_return_staging(&r->memory, &placed.staging);
    for (unsigned i = l->first_output; i < l->operands; i++)
        free(placed.before[i]);
    return status;
}
