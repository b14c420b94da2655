// One fetch that memory could not serve, and the slow work on it, which is done off the loop.
#pragma once

#include "server/connection.h"
#include "supply/supply.h"

typedef struct fetch_job {
    // The loop's own
    LIST_ENTRY(fetch_job) in_flight;
    TAILQ_ENTRY(fetch_job) in_queue;
    waiter_list waiters;
    unsigned manifest_line; // zero unless it is being prewarmed
    bool is_missing, goes_alone;

    // Fixed; the slices point into `message`
    slice key, text;
    request_kind kind;
    jit_dtype dtype;
    variant_id variant;
    target target;
    size_t size;

    // Set by job_look_up()
    text meaning; // a key that all spellings of the kernel share; empty if it has none
    reply *found; // the code or an error; NULL if it must be compiled
    jit_counter found_in;
    text stamp; // of the compiler that made the code; jobs_compile() sets the first job's

    char message[];
} fetch_job;

// Copies the message, which must be a FETCH that reads. NULL on an error.
fetch_job *job_create(slice message);
void job_free(fetch_job *j);

// Valid once it has been looked up.
static inline slice job_meaning(const fetch_job *j) {
    return j->meaning.size ? text_slice(&j->meaning) : j->key;
}

void job_look_up(fetch_job *j, supply *s);
// One module for all the jobs, which have one target, or else an error.
reply *jobs_compile(fetch_job *const *jobs, size_t count, const supply *s, worker *w);

// The type that a message names, where "" is JIT_NO_DTYPE.
jit_status wire_dtype(const char *name, jit_dtype *dtype);
