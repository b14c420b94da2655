#include "plans.h"

#include "../fuzz.h"
#include "plan/variants.h"

enum { MOST_LAUNCHES = 64 }; // a huge job has millions

typedef struct {
    launch_sink sink;
    const job *job;
    unsigned launches;
    bool has_scratch;
} checking_sink;

static jit_status check_launch(launch_sink *sink, const planned_launch *l) {
    checking_sink *s = (checking_sink *)sink;
    const geometry *g = s->job->geometry;
    const target_family *family = s->job->machine->family;
    require(l->function < MAX_FUNCTIONS && (g->functions ?: 1) >> l->function & 1);
    require(l->blocks && l->blocks <= INT32_MAX && l->lanes && l->lanes <= g->lanes);
    require(family->backend != BACKEND_HIP || (uint64_t)l->blocks * l->lanes <= UINT32_MAX);
    require(l->shared_bytes <= g->shared_bytes && g->shared_bytes <= family->shared_bytes);
    require(l->size <= MAX_ARGUMENT_BYTES);
    return ++s->launches < MOST_LAUNCHES ? JIT_OK : fail(JIT_ERROR_DEVICE, "enough");
}

static jit_status check_scratch(launch_sink *sink, size_t bytes, char **memory) {
    checking_sink *s = (checking_sink *)sink;
    require(!s->launches && !s->has_scratch && bytes && bytes <= INT64_MAX);
    s->has_scratch = true;
    *memory = (char *)sink;
    return JIT_OK;
}

void check_plans(const program *p, const layout *l, const target *t, unsigned units) {
    const machine m = {t->family, units, (int64_t)units * t->family->tuning->lanes_per_unit};
    const uint64_t scalars[JIT_MAX_SCALARS] = {0};
    for (variant_id id = 0; l->has_work && id < VARIANT_COUNT; id++) {
        geometry g;
        job j = {p, l, scalars, &m, &g, &g};
        if (!variant_is_wanted(p, t, id, &g) || !variant_suits(id, &j))
            continue;
        checking_sink s = {{check_launch, check_scratch}, &j};
        jit_status status = variants[id]->plan(&j, &s.sink);
        require(status == JIT_OK ? s.launches
                                 : s.launches == MOST_LAUNCHES || status == JIT_ERROR_ARGUMENT);
    }
}
