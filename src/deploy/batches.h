// A manifest's kernels, dealt into modules. The result depends on the set of kernels and targets
// alone, which is what makes a pack reproducible.
#pragma once

#include "deploy/manifest.h"

// What goes in one module: kernels with all their variants, or one user's source.
typedef struct {
    code_request *requests;
    unsigned *lines; // each request's, in the manifest
    size_t count;
    size_t effort, serial; // what orders them
} batch;

typedef struct {
    batch *items;
    size_t count, request_count;
    size_t left_out; // users' sources, for targets that cannot run them
} batches;

// Sorts the manifest's kernels. The batches point into those, the targets and the arena. The
// slowest come first, so that the cores finish together.
jit_status batches_deal(manifest *m, const target_list *targets, arena *a, batches *out);
