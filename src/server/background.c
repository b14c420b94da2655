#include "server/background.h"

#include "base/wait.h"
#include "supply/fetch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <time.h>

enum {
    MOST_THREADS = 64,
    HIT_NANOSECONDS = 2000000, // long enough for a hit, which then costs its run no second turn
};

typedef struct errand {
    LIST_ENTRY(errand) link;
    supply *supply;
    code_request request;
    pthread_t thread;
    jit_status status;
    text result; // the code, or the error
} errand;

static LIST_HEAD(, errand) errands;
static atomic_uint running;

static void *run_errand(void *state) {
    errand *e = state;
    e->status = fetch_code(e->supply, &e->request, &e->result);
    if (e->status != JIT_OK)
        text_add(&e->result, jit_last_error());
    running--;
    return NULL;
}

static errand *find_errand(const code_request *request) {
    errand *e = LIST_FIRST(&errands);
    while (e && (e->request.program != request->program || e->request.variant != request->variant))
        e = LIST_NEXT(e, link);
    return e;
}

static errand *start_errand(supply *s, const code_request *request) {
    errand *e = malloc(sizeof *e);
    if (!e)
        return NULL;
    *e = (errand){.supply = s, .request = *request};
    running++;
    if (pthread_create(&e->thread, NULL, run_errand, e) == 0) {
        LIST_INSERT_HEAD(&errands, e, link);
        return e;
    }
    running--;
    free(e);
    return NULL;
}

static bool ends_within(const errand *e, long nanoseconds) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + nanoseconds) / 1000000000;
    until.tv_nsec = (until.tv_nsec + nanoseconds) % 1000000000;
    return pthread_timedjoin_np(e->thread, NULL, &until) == 0;
}

jit_status background_fetch(supply *s, const code_request *request, text *code) {
    errand *e = find_errand(request);
    long patience = e ? 0 : HIT_NANOSECONDS;
    if (!e && running >= MOST_THREADS)
        return fail_interrupted();
    if (!e && !(e = start_errand(s, request)))
        return fetch_code(s, request, code);
    if (!ends_within(e, patience))
        return fail_interrupted();
    jit_status status = e->status;
    if (status == JIT_OK)
        text_append(code, e->result.data, e->result.size);
    else
        error_set(status, "%s", text_string(&e->result));
    LIST_REMOVE(e, link);
    text_free(&e->result);
    free(e);
    return status ?: text_status(code);
}
