#include "server/fetcher.h"

#include "base/clock.h"
#include "base/stamp.h"
#include "server/memo.h"
#include "supply/fetch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_JOBS = 1024,
    MAX_JOB_BYTES = WIRE_MAX_REQUEST + (4 << 20),
    // Batching saves a compile's fixed cost, which only small kernels notice.
    MAX_BATCH = 16,
    MAX_BATCH_TEXT = 8192,
    WORKER_NICENESS = 10, // hits go first, yet a busy host still compiles
    REAP_SECONDS = 35,    // by then, an idle worker has left of its own accord
};

typedef TAILQ_HEAD(, fetch_job) job_queue;

typedef struct {
    uv_work_t work;
    fetcher *fetcher;
    worker worker;
    fetch_job *jobs[MAX_BATCH];
    size_t count; // zero while it is idle
    reply *result;
    double idle_since;
} slot;

struct fetcher {
    fetcher_options o;
    build_name build;
    text compilers[BACKEND_COUNT];
    memo memo;
    text stamps; // of the compilers whose code the memo has held since it was last emptied
    double stamps_checked;

    LIST_HEAD(, fetch_job) in_flight;
    size_t job_count, job_bytes;
    job_queue to_prewarm; // not yet in flight
    job_queue to_look_up, to_compile;

    slot reader; // SQLite is used by one thread at a time, so one is enough
    slot pool[];
};

static void locate_compilers(fetcher *f) {
    for (backend_kind backend = 0; backend < BACKEND_COUNT; backend++) {
        text_truncate(&f->compilers[backend], 0);
        fetch_compiler(f->o.supply->settings, backend, &f->compilers[backend]);
    }
}

// An upgrade takes far longer than this, and a crowd of hits then shares one look at the files.
static const double stamp_trust_seconds = 0.001;

static void notice_upgrade(fetcher *f) {
    double now = clock_now();
    if (now - f->stamps_checked < stamp_trust_seconds)
        return;
    f->stamps_checked = now;
    if (!f->stamps.failed && stamp_is_current(text_slice(&f->stamps)))
        return;
    memo_clear(&f->memo);
    f->o.metrics->memory_bytes = 0;
    text_free(&f->stamps);
    locate_compilers(f);
}

fetcher *fetcher_create(const fetcher_options *options) {
    fetcher *f = calloc(1, sizeof *f + options->workers * sizeof *f->pool);
    if (!f)
        return NULL;
    const settings *s = options->supply->settings;
    f->o = *options;
    f->build = fetch_build();
    locate_compilers(f);
    memo_init(&f->memo, options->memory_limit);
    TAILQ_INIT(&f->to_prewarm);
    TAILQ_INIT(&f->to_look_up);
    TAILQ_INIT(&f->to_compile);
    f->reader = (slot){.work.data = &f->reader, .fetcher = f};
    for (slot *p = f->pool; p < f->pool + options->workers; p++)
        *p = (slot){.work.data = p,
                    .fetcher = f,
                    .worker = {s->named.worker, options->time_limit, WORKER_NICENESS}};
    options->metrics->workers = options->workers;
    return f;
}

void fetcher_free(fetcher *f) {
    if (!f)
        return;
    fetcher_cancel_prewarm(f);
    for (unsigned i = 0; i < f->o.workers; i++)
        worker_stop(&f->pool[i].worker);
    for (backend_kind backend = 0; backend < BACKEND_COUNT; backend++)
        text_free(&f->compilers[backend]);
    memo_clear(&f->memo);
    text_free(&f->stamps);
    free(f);
}

static void enqueue(fetcher *f, job_queue *queue, fetch_job *j) {
    TAILQ_INSERT_TAIL(queue, j, in_queue);
    f->o.metrics->queue++;
}

static void dequeue(fetcher *f, job_queue *queue, fetch_job *j) {
    TAILQ_REMOVE(queue, j, in_queue);
    f->o.metrics->queue--;
}

static void admit(fetcher *f, fetch_job *j) {
    LIST_INSERT_HEAD(&f->in_flight, j, in_flight);
    f->job_count++;
    f->job_bytes += j->size;
    enqueue(f, &f->to_look_up, j);
}

static void retire(fetcher *f, fetch_job *j) {
    LIST_REMOVE(j, in_flight);
    f->job_count--;
    f->job_bytes -= j->size;
    f->o.metrics->prewarm_left -= j->manifest_line != 0;
    job_free(j);
}

static void finish(fetcher *f, fetch_job *j, reply *r, histogram *latency) {
    if (reply_is_done(r)) {
        if (!strstr(text_string(&f->stamps), text_string(&j->stamp)))
            text_add(&f->stamps, j->stamp.data);
        memo_put(&f->memo, j->key, r);
        memo_put(&f->memo, job_meaning(j), r);
        f->o.metrics->memory_bytes = f->memo.bytes;
    } else if (j->manifest_line) {
        fprintf(stderr, "hipjit: cannot prewarm line %u: %s\n", j->manifest_line, reply_text(r));
    }
    waiters_answer(&j->waiters, r, latency);
    retire(f, j);
}

// Jobs whose clients have all gone are dropped on the way. NULL if the queue is empty.
static fetch_job *first_wanted(fetcher *f, job_queue *queue) {
    fetch_job *j = TAILQ_FIRST(queue);
    while (j && LIST_EMPTY(&j->waiters) && !j->manifest_line) {
        fetch_job *next = TAILQ_NEXT(j, in_queue);
        dequeue(f, queue, j);
        retire(f, j);
        j = next;
    }
    return j;
}

static void dispatch(fetcher *f);

static void compile(uv_work_t *work) {
    slot *s = work->data;
    s->result = jobs_compile(s->jobs, s->count, s->fetcher->o.supply, &s->worker);
}

static void after_compile(uv_work_t *work, int status) {
    (void)status;
    slot *s = work->data;
    fetcher *f = s->fetcher;
    bool done = reply_is_done(s->result), blames_one = s->count == 1;
    f->o.metrics->modules += done;
    f->o.metrics->compiles += done ? s->count : 0;
    f->o.metrics->workers_busy--;
    while (s->count) {
        fetch_job *j = s->jobs[--s->count];
        if (done || blames_one) {
            finish(f, j, s->result, &f->o.metrics->latency.compile);
            continue;
        }
        j->goes_alone = true;
        TAILQ_INSERT_HEAD(&f->to_compile, j, in_queue);
        f->o.metrics->queue++;
    }
    reply_drop(s->result);
    s->idle_since = clock_now();
    dispatch(f);
}

static bool can_share_module(const fetch_job *a, const fetch_job *b) {
    return a->kind == REQUEST_KERNEL && b->kind == REQUEST_KERNEL && !a->goes_alone &&
           !b->goes_alone && strcmp(a->target.name, b->target.name) == 0;
}

// Takes one worker's share of the queue, so that batching leaves no other worker idle.
static void take_batch(fetcher *f, slot *s, fetch_job *first) {
    size_t share = MIN(howmany(f->o.metrics->queue, f->o.workers), MAX_BATCH), size = 0;
    for (fetch_job *j = first, *next; j && s->count < share; j = next) {
        next = TAILQ_NEXT(j, in_queue);
        if (j != first && (!can_share_module(first, j) || size + j->text.size > MAX_BATCH_TEXT))
            continue;
        dequeue(f, &f->to_compile, j);
        s->jobs[s->count++] = j;
        size += j->text.size;
    }
}

static reply *decline_miss(void) {
    return reply_decline("it is not stored, and HIPJIT_COMPILE is never");
}

static fetch_job *twin_of(const fetcher *f, const fetch_job *j) {
    fetch_job *other = LIST_FIRST(&f->in_flight);
    while (other && !(other->is_missing && slices_equal(job_meaning(other), job_meaning(j))))
        other = LIST_NEXT(other, in_flight);
    return other;
}

// Another spelling of the kernel may be on its way already.
static void queue_miss(fetcher *f, fetch_job *j) {
    fetch_job *twin = twin_of(f, j);
    for (connection *c = LIST_FIRST(&j->waiters), *next; c; c = next) {
        next = LIST_NEXT(c, in_waiters);
        if (c->wants_stored_only)
            connection_answer(c, decline_miss(), NULL);
        else if (twin)
            connection_wait(c, &twin->waiters);
    }
    if (twin) {
        f->o.metrics->merged++;
        if (!twin->manifest_line) {
            twin->manifest_line = j->manifest_line;
            j->manifest_line = 0;
        }
        retire(f, j);
        return;
    }
    j->is_missing = true;
    enqueue(f, &f->to_compile, j);
}

static void look_up(uv_work_t *work) {
    slot *s = work->data;
    job_look_up(s->jobs[0], s->fetcher->o.supply);
}

static void after_look_up(uv_work_t *work, int status) {
    (void)status;
    slot *s = work->data;
    fetcher *f = s->fetcher;
    metrics *m = f->o.metrics;
    fetch_job *j = s->jobs[--s->count];
    reply *remembered = memo_get(&f->memo, job_meaning(j));
    if (remembered) {
        m->memory_hits++;
        reply_drop(j->found);
        j->found = reply_hold(remembered);
    } else if (reply_is_done(j->found)) {
        ++*(j->found_in == JIT_PACK_HITS ? &m->pack_hits : &m->cache_hits);
    }
    if (j->found)
        finish(f, j, j->found, &m->latency.storage);
    else
        queue_miss(f, j);
    dispatch(f);
}

// Only enough to keep the pool fed is in flight, so a client never queues behind a whole manifest.
static void feed_prewarm(fetcher *f) {
    while (!TAILQ_EMPTY(&f->to_prewarm) &&
           f->o.metrics->queue < MIN(f->o.workers * MAX_BATCH, MAX_JOBS / 4)) {
        fetch_job *j = TAILQ_FIRST(&f->to_prewarm);
        TAILQ_REMOVE(&f->to_prewarm, j, in_queue);
        admit(f, j);
    }
}

// The first idle slot is always chosen, so a light load keeps few workers alive.
static void dispatch(fetcher *f) {
    feed_prewarm(f);
    fetch_job *j = NULL;
    if (!f->reader.count && (j = first_wanted(f, &f->to_look_up))) {
        dequeue(f, &f->to_look_up, j);
        f->reader.jobs[f->reader.count++] = j;
        uv_queue_work(f->o.loop, &f->reader.work, look_up, after_look_up);
    }
    for (slot *s = f->pool; s < f->pool + f->o.workers; s++)
        if (!s->count && (j = first_wanted(f, &f->to_compile))) {
            take_batch(f, s, j);
            f->o.metrics->workers_busy++;
            uv_queue_work(f->o.loop, &s->work, compile, after_compile);
        }
}

static void serve_miss(fetcher *f, connection *c, const wire_fetch *fetch, slice message) {
    c->wants_stored_only = fetch->stored_only;
    fetch_job *j = LIST_FIRST(&f->in_flight);
    while (j && !slices_equal(j->key, fetch->key))
        j = LIST_NEXT(j, in_flight);
    if (j && j->is_missing && fetch->stored_only) {
        connection_answer(c, decline_miss(), NULL);
    } else if (j) {
        f->o.metrics->merged++;
        connection_wait(c, &j->waiters);
    } else if (f->job_count >= MAX_JOBS || f->job_bytes + message.size > MAX_JOB_BYTES) {
        connection_answer(c, reply_decline("the daemon's queue is full"), NULL);
    } else if ((j = job_create(message))) {
        connection_wait(c, &j->waiters);
        admit(f, j);
        dispatch(f);
    } else {
        connection_answer(c, reply_failure(), NULL);
    }
}

// A client's choice of compiler is only compared, never run.
static const char *objection(const fetcher *f, const connection *c, const wire_fetch *fetch) {
    target t;
    if (*fetch->build && strcmp(fetch->build, f->build.text) != 0)
        return ANOTHER_BUILD;
    if (*fetch->compiler && target_parse(slice_of(fetch->target), &t) == JIT_OK &&
        strcmp(fetch->compiler, text_string(&f->compilers[t.backend])) != 0)
        return "the daemon uses another compiler";
    // Source can include any file that the daemon may read.
    if (fetch->is_source && c->user != geteuid())
        return "the daemon compiles source only for its own user";
    return NULL;
}

void fetcher_serve(fetcher *f, connection *c, const wire_fetch *fetch, slice message) {
    notice_upgrade(f);
    const char *reason = objection(f, c, fetch);
    reply *remembered = reason ? NULL : memo_get(&f->memo, fetch->key);
    if (reason) {
        connection_answer(c, reply_decline("%s", reason), NULL);
    } else if (remembered) {
        f->o.metrics->memory_hits++;
        connection_answer(c, reply_hold(remembered), &f->o.metrics->latency.memory);
    } else {
        serve_miss(f, c, fetch, message);
    }
}

jit_status fetcher_prewarm(fetcher *f, const code_request *request, unsigned line) {
    wire_request asked = fetch_message(request);
    text message = {0};
    fetch_job *j = wire_write_request(&asked, &message) ? NULL : job_create(text_slice(&message));
    text_free(&message);
    if (!j)
        return jit_last_status();
    j->manifest_line = line;
    f->o.metrics->prewarm_left++;
    TAILQ_INSERT_TAIL(&f->to_prewarm, j, in_queue);
    return JIT_OK;
}

void fetcher_cancel_prewarm(fetcher *f) {
    for (fetch_job *j = TAILQ_FIRST(&f->to_prewarm), *next; j; j = next) {
        next = TAILQ_NEXT(j, in_queue);
        job_free(j);
    }
    TAILQ_INIT(&f->to_prewarm);
    for (fetch_job *j = LIST_FIRST(&f->in_flight); j; j = LIST_NEXT(j, in_flight))
        j->manifest_line = 0;
    f->o.metrics->prewarm_left = 0;
}

void fetcher_tick(fetcher *f) {
    double now = clock_now();
    for (slot *s = f->pool; s < f->pool + f->o.workers; s++)
        if (!s->count && now - s->idle_since > REAP_SECONDS)
            worker_stop(&s->worker);
    dispatch(f);
}

bool fetcher_is_idle(const fetcher *f) {
    return f->job_count == 0;
}
