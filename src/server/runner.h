// Serves RUN, PREPARE and DEVICE, by passing them in turn to the executor: a child process, started
// when it is first needed and again after it has died.
#pragma once

#include "server/connection.h"

typedef struct runner runner;

typedef struct {
    uv_loop_t *loop;
    metrics *metrics;
    double time_limit;
    size_t max_files;
} runner_options;

// It keeps one thread busy. NULL when there is no memory.
runner *runner_create(const runner_options *options);
// It must be idle, or NULL.
void runner_free(runner *r);

// Appends the target of the executor's device. It blocks, so it is for before the loop runs.
jit_status runner_find_target(runner *r, text *name);

void runner_serve(runner *r, connection *c, wire_kind kind, slice message);
