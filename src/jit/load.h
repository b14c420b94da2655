// A kernel's variants on each device, loaded when they are first needed.
#pragma once

#include "jit/kernel.h"
#include "plan/plan.h"

// Loads the dense variant on the current device, if it is not there yet.
jit_status load_dense(jit_kernel *k);

// These are called while visiting the device. Neither takes a lock once its work is done.
jit_status load_placement(jit_kernel *k, const device *d, placement **p);
// Refuses to load while the stream is being captured.
jit_status load_variant(jit_kernel *k, placement *p, variant_id variant, void *stream);

void unload_all(jit_context *c);
