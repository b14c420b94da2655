// Running programs from a test.
#pragma once

#include "base/common.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    const char *out_path, *err_path;
} process;

typedef struct {
    int status; // the exit status, or 128 plus the signal
    const char *out, *err;
} outcome;

// The list ends with NULL. The program is looked for on PATH, and is killed if the test ends first.
process process_start(const char *const *arguments);
outcome process_finish(process p);

#define RUN(...) process_finish(process_start((const char *const[]){__VA_ARGS__, NULL}))
#define HIPJIT(...) RUN(build_path("hipjit"), __VA_ARGS__)

// Polls until the condition holds, and fails the test after a generous while.
#define wait_until(condition)                                                                      \
    for (int waited = 0; !(condition); waited++)                                                   \
    cr_assert(wait_a_moment(waited), "never happened: %s", #condition)
bool wait_a_moment(int waited);
// Whether the process exists and is not a zombie.
bool process_is_alive(pid_t pid);
