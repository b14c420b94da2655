#include "compiler/choice.h"

#include "base/stamp.h"
#include "compiler/toolchain.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// The compilers that gave way for one target. Each cost a new worker, so a process remembers them.
typedef struct detour {
    text question; // the target, and every candidate
    unsigned length;
    text stamp, causes;
    const struct detour *next;
} detour;

static _Atomic(const detour *) detours;

static void detour_free(detour *d) {
    text_free(&d->question);
    text_free(&d->stamp);
    text_free(&d->causes);
}

static void recall(detour *d) {
    for (const detour *known = detours; known; known = known->next)
        if (slices_equal(text_slice(&known->question), text_slice(&d->question)) &&
            stamp_is_current(text_slice(&known->stamp))) {
            d->length = known->length;
            text_add(&d->stamp, text_string(&known->stamp));
            text_add(&d->causes, text_string(&known->causes));
            return;
        }
}

// Leaves `d` empty.
static void remember(detour *d) {
    detour *kept = malloc(sizeof *kept);
    if (!kept)
        return;
    *kept = *d;
    *d = (detour){0};
    while (!atomic_compare_exchange_weak(&detours, &kept->next, kept))
        continue;
}

static jit_status try_in_turn(slice candidates, worker *w, compile_job job, detour *d,
                              compiled *result, slice *reason) {
    char path[PATH_MAX];
    job.compiler = path;
    for (unsigned i = 0; search_next(&candidates, path, reason); i++) {
        if (i < d->length)
            continue;
        jit_status status = worker_compile(w, &job, result);
        if (!result->is_unfit)
            return status;
        d->length++;
        text_add(&d->stamp, text_string(&result->stamp));
        text_format(&d->causes, "%s\n", jit_last_error());
        compiled_free(result);
    }
    return fail(JIT_ERROR_COMPILE, "%sTo get a compiler for %s, %s.", text_string(&d->causes),
                job.target.name, toolchain_searches[job.target.backend].advice);
}

jit_status choice_compile(const settings *s, worker *w, const compile_job *job, compiled *result,
                          text *account) {
    text candidates = {0};
    toolchain_candidates(s, job->target.backend, true, &candidates);
    detour d = {0};
    text_format(&d.question, "%s\n%s", job->target.name, text_string(&candidates));
    recall(&d);
    unsigned recalled = d.length;
    slice reason = {0};
    jit_status status = text_status(&candidates)
                            ?: try_in_turn(text_slice(&candidates), w, *job, &d, result, &reason);
    if (status == JIT_OK) {
        text_add(&result->stamp, text_string(&d.stamp));
        status = text_status(&d.stamp) ?: text_status(&result->stamp);
    }
    if (status == JIT_OK && account)
        text_format(account, "chosen because %.*s%s\n%s", SLICE_ARGS(reason),
                    d.length ? ", and these gave way:" : "", text_string(&d.causes));
    if (status == JIT_OK && d.length > recalled)
        remember(&d);
    detour_free(&d);
    text_free(&candidates);
    return status;
}
