// The host's side of a hipjit-worker process. Compilers crash, exit and hang, so they never run in
// the caller's own process.
#pragma once

#include "base/child.h"
#include "compiler/job.h"

// Zeroed but for the first three fields, it is ready: the process starts when it is first needed,
// and again after it has ended. One thread at a time may use it. After a fork, the child gets a
// process of its own.
typedef struct {
    const char *program; // NULL for the one that came with this library
    double time_limit;   // seconds for one job; zero for the default
    int niceness;

    child process;
    int output;
    uint64_t loaded[BACKEND_CPU]; // a hash of each library that the process was given, or zero
} worker;

// The job's `scratch` is chosen here.
jit_status worker_compile(worker *w, const compile_job *job, compiled *result);
void worker_stop(worker *w);

// Appends the path of the worker that would be started.
jit_status worker_locate(const char *program, text *path);
