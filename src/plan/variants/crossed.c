// The variant for short rows whose elements lie far apart. It sums in an order of its own, so which
// jobs it takes may depend on nothing but the row's length and strides.
#include "embedded.h"
#include "plan/variants/sweep.h"

#include <sys/param.h>

enum { WIDTH = 2 }; // a pair, which is the least that a kernel with levels takes at once

static jit_status write_source(struct module_writer *m, const kernel_variant *k) {
    return sweep_write(m, k, (sweep_kind){ROWS_CROSSED});
}

static bool measure(const program *p, const target *t, geometry *g) {
    const tuning *tuned = t->family->tuning;
    if (!p->has_row_structure || !sweep_measure(p, t, WIDTH, g) || g->functions != 1 ||
        g->group > WIDTH)
        return false;
    g->lanes = tuned->block_lanes;
    g->shared_bytes = 0;
    g->lane_vectors = MIN(g->lane_vectors, tuned->sweep.crossed_rows);
    return true;
}

static bool allows(const job *j) {
    return j->layout->extent[0] <= job_tuning(j)->sweep.crossed_columns && sweep_is_strided(j);
}

const variant crossed_variant = {.source = {.name = "crossed",
                                            .contract = 1,
                                            .write = write_source,
                                            .arguments = {embedded_sweep_arguments},
                                            .computes_indices = true},
                                 .measure = measure,
                                 .needs =
                                     "a kernel with levels, and no groups or results across rows",
                                 .allows = allows,
                                 .plan = sweep_plan_crossed};
