// Compiling a manifest's kernels ahead of their use, into the cache or a pack.
#pragma once

#include "supply/supply.h"

// Appends this host's targets, with commas between. It is called only if nothing else names any.
typedef struct {
    jit_status (*list)(void *state, text *names);
    void *state;
} target_finder;

jit_status prewarm_run(supply *s, const jit_prewarm_options *options, target_finder devices);
