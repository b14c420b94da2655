// The variants of a kernel with levels. They come from the same templates, and give the same bits:
// each after the first takes more layouts, in longer code.
#include "embedded.h"
#include "plan/variants/sweep.h"
#include "templates/staged.h"

#include <sys/param.h>

static bool allows(const job *j, sweep_kind kind) {
    return kind.rows == ROWS_RAGGED ||
           (sweep_has_packed_rows(j, 0, kind.rows == ROWS_WHOLE) && sweep_can_deal(j, kind));
}

// The CPU's cache holds a row as well as its registers would. Off NVIDIA's GPUs, the ragged
// variant's wide accesses need no alignment.
static bool measure(const program *p, const target *t, sweep_kind kind, geometry *g) {
    const tuning *tuned = t->family->tuning;
    if ((kind.is_held && tuned->sweep.widest_team == 1) ||
        (kind.rows == ROWS_SKEWED && t->backend != BACKEND_CUDA) ||
        !sweep_measure(p, t, staged_width(p, t), g))
        return false;
    // Addresses and masks would not fit in the registers that the largest block leaves to a lane.
    if (kind.rows == ROWS_RAGGED)
        g->lanes = MIN(g->lanes, tuned->largest_block / 2);
    if (kind.rows != ROWS_SKEWED)
        return true;
    for (const pass_geometry *pass = g->passes; pass < g->passes + g->pass_count; pass++)
        while (2 * g->lanes * g->lane_vectors * pass->store_bytes > g->shared_bytes)
            g->lanes /= 2;
    return g->lanes >= t->family->wave;
}

#define SWEEP(id, needs_, ...)                                                                     \
    static const sweep_kind id##_kind = {__VA_ARGS__};                                             \
    static jit_status write_##id(struct module_writer *m, const kernel_variant *k) {               \
        return sweep_write(m, k, id##_kind);                                                       \
    }                                                                                              \
    static bool measure_##id(const program *p, const target *t, geometry *g) {                     \
        return measure(p, t, id##_kind, g);                                                        \
    }                                                                                              \
    static bool allows_##id(const job *j) {                                                        \
        return allows(j, id##_kind);                                                               \
    }                                                                                              \
    static jit_status plan_##id(const job *j, launch_sink *sink) {                                 \
        return sweep_plan(j, id##_kind, sink);                                                     \
    }                                                                                              \
    const variant id##_variant = {.source = {.name = #id,                                          \
                                             .contract = 3,                                        \
                                             .write = write_##id,                                  \
                                             .arguments = {embedded_sweep_arguments},              \
                                             .computes_indices = true},                            \
                                  .measure = measure_##id,                                         \
                                  .needs = needs_ "a kernel with levels or reductions",            \
                                  .allows = allows_##id,                                           \
                                  .plan = plan_##id}

SWEEP(held, "a GPU, and ", ROWS_WHOLE, true);
SWEEP(looped, "", ROWS_WHOLE, false);
SWEEP(skewed_held, "an NVIDIA GPU, and ", ROWS_SKEWED, true);
SWEEP(skewed, "an NVIDIA GPU, and ", ROWS_SKEWED, false);
SWEEP(ragged, "", ROWS_RAGGED, false);
