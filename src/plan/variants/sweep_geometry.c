// The geometry of a kernel with levels. All its variants have the same, so that they cut a row
// alike.
#include "plan/variants/sweep.h"
#include "templates/staged.h"

#include <sys/param.h>

_Static_assert((int)MAX_PASSES == (int)GEOMETRY_PASSES, "each pass has a geometry");

// For each of its vectors, what a lane keeps in registers from a pass's start to its end.
typedef struct {
    unsigned of_row, of_columns; // bytes; the second is of what all rows share
    unsigned at_once;            // the most of the first that is needed at one time
    unsigned cost;               // in instructions for an element, over all the stages
} lane_load;

// A value waits in registers at the start of each stage from `first` to the last that uses it.
static void keep(lane_load *load, unsigned *waiting, unsigned first, uint64_t stages,
                 unsigned bytes) {
    load->of_row += bytes;
    for (unsigned stage = first; stage < MAX_STAGES && stages >> stage; stage++)
        waiting[stage] += bytes;
}

static bool measure_pass(const staged_kernel *k, unsigned number, pass_geometry *pass,
                         lane_load *load) {
    const kernel_pass *p = &k->s.passes[number];
    size_t count = k->l.order.count;
    *pass = (pass_geometry){.stages = p->stage_count,
                            .has_rows = p->has_rows,
                            .row_bytes = staged_bytes(k, number, LEVEL_ROW, count),
                            .column_bytes = staged_bytes(k, number, LEVEL_COLUMN, count),
                            .tensor_bytes = staged_bytes(k, number, LEVEL_TENSOR, count),
                            .finishes_columns = staged_finishes(k, number, LEVEL_COLUMN),
                            .finishes_tensor = staged_finishes(k, number, LEVEL_TENSOR)};
    // Sums per column need few temporaries beside them, so they count by half.
    unsigned sums = pass->column_bytes * k->width / 2, waiting[MAX_STAGES] = {0};
    lane_load own = {.of_row = sums};
    for (size_t i = 0; i < count; i++) {
        const node *n = k->l.order.nodes[i];
        bool has_columns = level_has_columns(node_working_level(n));
        pass->sweeps_last |= has_columns && pass_computes(&k->s, number, n);
        if (has_columns)
            own.cost += lowered_cost(n) *
                        (p->is_carried[i] ? 1 : (unsigned)__builtin_popcountll(p->needed[i]));
        if (p->is_carried[i])
            keep(&own, waiting, (unsigned)__builtin_ctzll(p->needed[i]) + 1, p->needed[i],
                 MAX(k->width >> level_group_bits(n->level), 1) * types[n->type].size);
    }
    staged_vector vectors[MAX_STAGED_VECTORS];
    size_t vector_count = staged_vectors(k, number, vectors);
    for (const staged_vector *v = vectors; v < vectors + MIN(vector_count, MAX_STAGED_VECTORS);
         v++) {
        if (v->n->op == OP_STORE)
            pass->store_bytes = MAX(pass->store_bytes, roundup(v->bytes, 8));
        else if (level_has_rows(v->n->level))
            keep(&own, waiting, 0, v->stages, v->bytes);
        else
            own.of_columns += v->bytes;
        pass->stash_bytes += vector_is_stashed(v) ? v->bytes : 0;
    }
    for (unsigned stage = 0; stage < p->stage_count; stage++)
        own.at_once = MAX(own.at_once, sums + waiting[stage]);
    *load = (lane_load){MAX(load->of_row, own.of_row), MAX(load->of_columns, own.of_columns),
                        MAX(load->at_once, own.at_once), MAX(load->cost, own.cost)};
    return vector_count <= MAX_STAGED_VECTORS;
}

static bool measure_passes(const program *p, const target *t, bool carries, geometry *g,
                           lane_load *load) {
    staged_kernel k;
    bool fits = staged_prepare(p, t, g->width, carries, &k) == JIT_OK;
    for (g->pass_count = 0; fits && g->pass_count < k.s.count; g->pass_count++)
        fits = measure_pass(&k, g->pass_count, &g->passes[g->pass_count], load);
    if (fits)
        g->result_bytes = staged_result_offset(&k, LEVEL_COLUMN, k.l.order.count);
    for (size_t i = 0; fits && i < k.l.order.count; i++)
        g->group = MAX(g->group, 1U << level_group_bits(k.l.order.nodes[i]->level));
    staged_free(&k);
    return fits;
}

bool sweep_measure(const program *p, const target *t, unsigned width, geometry *g) {
    const tuning *tuned = t->family->tuning;
    if (!program_has_levels(p))
        return false;
    g->width = width;
    g->lanes = tuned->largest_block;
    g->shared_bytes = t->family->shared_bytes;
    // What a looped sweep stashes is what it would load again, so it is measured without carrying.
    lane_load load = {0};
    if (!measure_passes(p, t, true, g, &load) || !measure_passes(p, t, false, g, &(lane_load){0}))
        return false;
    // Where too few vectors would fit in a lane's registers, half as many lanes have more.
    unsigned least = tuned->sweep.least_held;
    bool is_heavy = MIN(least * load.of_row, least * load.at_once + load.of_columns) >
                    tuned->sweep.held_bytes[0];
    unsigned room = tuned->sweep.held_bytes[is_heavy];
    g->lanes = is_heavy ? tuned->sweep.heavy_lanes : g->lanes;
    g->lane_vectors = MAX(tuned->sweep.lane_elements / g->width, 1);
    while (g->lane_vectors > 1 &&
           (g->lane_vectors * load.at_once > room ||
            (uint64_t)g->lane_vectors * g->width * load.cost > tuned->sweep.most_unrolled_cost))
        g->lane_vectors /= 2;
    g->holds_columns = g->lane_vectors * (load.of_row + load.of_columns) <= room;
    bool needs_lanes = tuned->sweep.widest_team > 1 || g->group > g->width;
    for (unsigned i = 0; i < g->pass_count; i++) {
        const pass_geometry *pass = &g->passes[i];
        needs_lanes |= pass->column_bytes || pass->finishes_columns;
        g->functions |=
            (unsigned)((pass->stages != 0) | (pass->finishes_columns || pass->finishes_tensor) << 1)
            << 2 * i;
    }
    g->lanes = needs_lanes ? g->lanes : 1;
    return true;
}
