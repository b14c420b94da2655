#include "server/prewarm.h"

#include "deploy/manifest.h"

static jit_status queue_for_target(fetcher *f, const manifest *m, const target *t) {
    for (const manifest_kernel *k = m->kernels; k < m->kernels + m->count; k++) {
        code_request requests[VARIANT_COUNT];
        size_t count = manifest_requests(k, t, requests);
        for (size_t i = 0; i < count; i++)
            TRY(fetcher_prewarm(f, &requests[i], k->line));
    }
    return JIT_OK;
}

static jit_status queue_for_targets(fetcher *f, const manifest *m, slice names) {
    target_list targets = {0};
    TRY(targets_add_all(&targets, names));
    for (size_t i = 0; i < targets.count; i++)
        TRY(queue_for_target(f, m, &targets.items[i]));
    return JIT_OK;
}

jit_status prewarm_queue(fetcher *f, runner *r, const char *path, const char *targets) {
    manifest m = {0};
    text detected = {0};
    jit_status status = manifest_read(&m, path);
    if (status == JIT_OK && !targets)
        status = runner_find_target(r, &detected);
    if (status == JIT_OK)
        status = queue_for_targets(f, &m, slice_of(targets ?: text_string(&detected)));
    text_free(&detected);
    manifest_free(&m);
    return status;
}
