// A kernel's placement on each device that it has run on.
#pragma once

#include "jit/kernel.h"
#include "supply/placement.h"

// Loads the variant for contiguous operands on the current device, if it is not there yet.
jit_status load_usual(jit_kernel *k);
// It is called while visiting the device, and takes no lock once its work is done.
jit_status load_placement(jit_kernel *k, const device *d, placement **p);

void unload_all(jit_context *c);
