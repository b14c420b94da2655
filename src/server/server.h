// The daemon. What is not an option here comes from the environment, as for any context.
#pragma once

#include "base/error.h"

enum { MAX_WORKERS = 256 };

typedef struct {
    const char *group;    // NULL for a private socket
    const char *manifest; // to prewarm, or NULL
    const char *targets;  // for the manifest, comma-separated; NULL for the device's
    unsigned workers, connections;
    double time_limit;   // seconds, for one compile or run
    size_t memory_limit; // bytes, for the memory tier
} server_options;

// Serves until it is told to stop and has drained. A process can call it once.
jit_status server_run(const server_options *options);
