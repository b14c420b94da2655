// A variant is one way to run a kernel. Its descriptor says when it applies, what its code is built
// from, and how a job becomes launches.
#pragma once

#include "plan/job.h"

typedef struct {
    variant_source source;
    // Fills a zeroed geometry for new code. False if the kernel lacks what it `needs`.
    bool (*measure)(const program *p, const target *t, geometry *g);
    const char *needs;
    // Whether the code can compute this layout at all, however slowly. NULL for always.
    bool (*allows)(const job *j);
    // Whether it is then quicker than the variants after it in the list. NULL for always.
    bool (*pays)(const job *j);
    jit_status (*plan)(const job *j, launch_sink *sink);

    // The rest is for a variant that only saves time. Launches go on without it if it is not to be
    // had, and it is left out unless `can_pay` holds for some job.
    bool (*can_pay)(const program *p, const tuning *tuned, const geometry *g);
    // Device memory that is filled once, when the code is loaded. The job for that has no layout.
    size_t (*constants_size)(const program *p, const geometry *g);
    jit_status (*plan_constants)(const job *j, launch_sink *sink);
} variant;
