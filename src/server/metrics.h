// What `hipjit status` shows.
#pragma once

#include "base/text.h"

// X(name, Prometheus type, meaning)
#define METRICS(X)                                                                                 \
    X(requests, counter, "requests of every kind")                                                 \
    X(compiles, counter, "kernel variants and sources compiled")                                   \
    X(modules, counter, "modules compiled, each holding a batch")                                  \
    X(memory_hits, counter, "fetches served from memory")                                          \
    X(pack_hits, counter, "fetches served from a pack")                                            \
    X(cache_hits, counter, "fetches served from the cache")                                        \
    X(merged, counter, "fetches that joined one in flight")                                        \
    X(runs, counter, "kernels run")                                                                \
    X(failed, counter, "requests that failed")                                                     \
    X(declined, counter, "requests left to their clients")                                         \
    X(dropped, counter, "connections closed by the daemon")                                        \
    X(executor_losses, counter, "executors that died or hung in a request")                        \
    X(queue, gauge, "fetches waiting for storage or a worker")                                     \
    X(run_queue, gauge, "requests waiting for the executor or in it")                              \
    X(prewarm_left, gauge, "variants of the manifest still to fetch")                              \
    X(workers, gauge, "size of the pool")                                                          \
    X(workers_busy, gauge, "workers that are compiling")                                           \
    X(connections, gauge, "open connections")                                                      \
    X(memory_bytes, gauge, "size of the memory tier")                                              \
    X(uptime_seconds, gauge, "time since the start")

// X(name): how a request was served
#define LATENCIES(X)                                                                               \
    X(memory)                                                                                      \
    X(storage)                                                                                     \
    X(compile)                                                                                     \
    X(run)

// Bucket n counts times up to 2^n microseconds, and the last one all that are longer.
enum { LATENCY_BUCKETS = 30 };

typedef struct {
    uint64_t buckets[LATENCY_BUCKETS], count;
    double seconds;
} histogram;

typedef struct {
#define FIELD(name, type, meaning) uint64_t name;
    METRICS(FIELD)
#undef FIELD
    struct {
#define FIELD(name) histogram name;
        LATENCIES(FIELD)
#undef FIELD
    } latency;
} metrics;

void histogram_add(histogram *h, double seconds);

// The format is "text", "json" or "prometheus".
jit_status metrics_render(const metrics *m, const char *format, text *out);
