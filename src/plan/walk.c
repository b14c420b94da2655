#include "plan/walk.h"

#include "plan/tile.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)WALK_RANK == (int)MAX_RANK, "each axis of a layout becomes one axis of work");

static void plan_rows(walk *w) {
    const layout *l = w->l;
    unsigned most_skew = axes_are_aligned(w, l->first_output, 0) ? 0 : w->width - 1;
    w->shape.a_extent = (unsigned)l->extent[0];
    axes_add(w, 0, howmany(w->shape.a_extent + most_skew, w->width), 0);
    axes_set_steps(w, w->a_step, 0, 1);
    for (unsigned d = 1; d < l->rank; d++)
        axes_add(w, d, l->extent[d], 1);
}

// An axis that cuts into runs with little waste: on the CPU the fastest, for its cache; on a GPU
// the slowest, which leaves the faster ones to neighbouring lanes.
static unsigned run_axis(const walk *w, bool cpu) {
    const layout *l = w->l;
    unsigned longest = 0;
    for (unsigned i = 0; i < l->rank; i++) {
        unsigned d = cpu ? i : l->rank - 1 - i;
        if (l->extent[d] % w->width == 0 || l->extent[d] >= 8 * (int64_t)w->width)
            return d;
        longest = l->extent[d] > l->extent[longest] ? d : longest;
    }
    return longest;
}

// Runs along a short axis on which an input is contiguous read each of its cache lines once. That
// is worth leaving them partly empty, and more so past the cache.
static bool runs_pay_across(const walk *w, unsigned across, bool past_cache) {
    enum { SHORT = 64 };
    int64_t extent = w->l->extent[across], eighths_needed = past_cache ? 3 : 5;
    return w->l->extent[0] >= SHORT && extent < SHORT && 8 * extent >= eighths_needed * w->width;
}

// On the CPU a run is neighbouring elements. On a GPU its elements are as far apart as there are
// runs.
static void plan_strided(walk *w, const device *d) {
    enum { SECTOR_RUNS = 64 }; // rounding to this starts each of a run's elements on a cache line
    const layout *l = w->l;
    bool cpu = d->target.backend == BACKEND_CPU;
    unsigned across = cpu ? 0 : tile_axis(l);
    bool past_cache = across && is_past_cache(d, l->extent[0] * l->extent[across]);
    bool runs_across = across && runs_pay_across(w, across, past_cache);
    unsigned axis = runs_across ? across : run_axis(w, cpu), extent = (unsigned)l->extent[axis];
    unsigned runs = howmany(extent, w->width);
    if (!cpu && runs > 16 * SECTOR_RUNS)
        runs = roundup(runs, SECTOR_RUNS);
    w->shape.a_extent = cpu ? extent / w->width : extent % runs;
    w->shape.short_count = (unsigned char)(cpu ? extent % w->width : extent / runs);
    w->shape.extra_count = (unsigned char)(cpu ? w->width - w->shape.short_count : 1);
    axes_set_steps(w, w->a_step, axis, cpu ? 1 : runs);
    // Runs that share an input's lines must be made while those are in the cache, so their axis
    // goes first.
    unsigned first = runs_across && past_cache ? across : 0;
    for (unsigned i = 0; i < l->rank; i++) {
        unsigned next = i == 0 ? first : i - (i <= first);
        if (next == axis)
            w->shape.run_axis = (unsigned char)axes_add(w, next, runs, cpu ? w->width : 1);
        else
            axes_add(w, next, l->extent[next], 1);
    }
}

void walk_plan(variant_id variant, const geometry *g, const device *d, const layout *l, bool singly,
               walk_arguments *arguments, device_launch *launch) {
    size_t n = l->operands;
    int32_t *tile = arguments->rest + n + WALK_RANK * (DIVISOR_WORDS + n);
    int32_t *b_step = tile + sizeof(tile_shape) / sizeof *tile;
    walk w = {.l = l,
              .width = g->width,
              .shape = {.items = 1, .singly = singly},
              .a_step = arguments->rest,
              .axes = arguments->rest + n,
              .b_step = b_step,
              .staged_at = b_step + n};
    if (singly)
        for (unsigned axis = 0; axis < l->rank; axis++)
            axes_add(&w, axis, l->extent[axis], 1);
    else if (variant == VARIANT_TILE)
        launch->shared_bytes = tile_plan(&w, g, d);
    else if (variant == VARIANT_ROWS)
        plan_rows(&w);
    else
        plan_strided(&w, d);
    if (w.shape.rank < 2)
        axes_add(&w, 0, 1, 0);
    launch->grid[0] = variant == VARIANT_TILE ? w.shape.items : howmany(w.shape.items, g->lanes);
    arguments->shape = w.shape;
    memcpy(tile, &w.tile, sizeof w.tile);
}

bool walk_fits(const layout *l, unsigned *axis) {
    for (unsigned i = 0; i < l->operands; i++) {
        int64_t total = 0, widest = 0;
        for (unsigned d = 0; d < l->rank; d++) {
            int64_t span = llabs(l->stride[d][i]) * (l->extent[d] - 1) * l->size[i];
            *axis = span > widest ? d : *axis;
            widest = MAX(widest, span);
            total += span;
        }
        if (total > INT32_MAX)
            return false;
    }
    return true;
}
