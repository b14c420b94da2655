// Serves FETCH: from memory at once, or else through storage and the pool of workers. All its state
// is the loop's; a thread is handed its jobs and hands them back.
#pragma once

#include "server/job.h"

typedef struct fetcher fetcher;

typedef struct {
    uv_loop_t *loop;
    metrics *metrics;
    supply *supply;
    unsigned workers; // it keeps one thread more than this busy
    double time_limit;
    size_t memory_limit;
} fetcher_options;

// NULL when there is no memory.
fetcher *fetcher_create(const fetcher_options *options);
// It must be idle, or NULL.
void fetcher_free(fetcher *f);

void fetcher_serve(fetcher *f, connection *c, const wire_fetch *fetch, slice message);
// Fetches with no client. The line, from 1, is for the message if it fails.
jit_status fetcher_prewarm(fetcher *f, const code_request *request, unsigned line);
void fetcher_cancel_prewarm(fetcher *f);

void fetcher_tick(fetcher *f);
bool fetcher_is_idle(const fetcher *f);
