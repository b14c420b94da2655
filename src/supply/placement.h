// A kernel on one device: each variant's code, loaded when it is first needed. Every call is made
// while visiting the device, and none takes a lock once its work is done.
#pragma once

#include "plan/variants.h"
#include "supply/module.h"

#include <stdatomic.h>

typedef struct {
    geometry expected; // what new code would have, which steers the choice until code is loaded
    geometry stored;
    void *functions[MAX_FUNCTIONS];
    bool starts_early;              // it may be launched while the kernel before it drains
    _Atomic(void *) constants;      // on the device, if the variant keeps any
    _Atomic uint64_t allocation_id; // of those
    atomic_bool is_loaded;
} placed_variant;

typedef struct placement {
    code_request request; // but for the variant
    supply *supply;
    module_table *modules;
    const device *device;
    machine machine;
    _Atomic(const geometry *) geometries[VARIANT_COUNT]; // NULL for a variant that is not used
    placed_variant variants[VARIANT_COUNT];
    struct placement *next;
} placement;

// The first four fields are set, and the rest zero.
void placement_init(placement *p);
// This one visits the device itself.
void placement_release(placement *p);

// Refuses to load while the stream is being captured.
jit_status placement_load(placement *p, variant_id id, void *stream);
jit_status placement_load_all(placement *p);

// The job for a call, whose geometry is not yet set.
static inline job placement_job(const placement *p, const layout *l, const uint64_t *scalars) {
    return (job){p->request.program, l, scalars, &p->machine};
}

// Chooses the job's variant, and loads it.
jit_status placement_choose(placement *p, job *j, void *stream, variant_id *id);

// Where a job is queued. Without enough scratch memory, it borrows some in the stream's order.
typedef struct {
    void *stream, *scratch;
    size_t scratch_bytes;
} launch_place;

// Queues the job's launches. The variant must be loaded, and allow the job.
jit_status placement_launch(const placement *p, variant_id id, job *j, launch_place where);
// The scratch memory that they need.
jit_status placement_scratch(const placement *p, variant_id id, job *j, size_t *bytes);
