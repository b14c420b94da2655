// Any strides. Each lane takes a run of elements along one axis.
#include "embedded.h"
#include "plan/variants/walk.h"

#include <sys/param.h>

static bool measure(const program *p, const target *t, geometry *g) {
    if (!elementwise_measure(p, t, g))
        return false;
    g->long_gathers = g->width > t->family->tuning->small_width;
    return true;
}

// An axis that cuts into runs with little waste: on the CPU the fastest, for its cache; on a GPU
// the slowest, which leaves the faster ones to neighbouring lanes.
static unsigned run_axis(const job *j) {
    const layout *l = j->layout;
    int64_t width = j->geometry->width;
    unsigned longest = 0;
    for (unsigned i = 0; i < l->rank; i++) {
        unsigned d = job_is_on_cpu(j) ? i : l->rank - 1 - i;
        if (l->extent[d] % width == 0 || l->extent[d] >= job_tuning(j)->strided.long_axis * width)
            return d;
        longest = l->extent[d] > l->extent[longest] ? d : longest;
    }
    return longest;
}

// Runs along a short axis on which an input is contiguous read each of its cache lines once. That
// is worth leaving them partly empty, and more so past the cache.
static bool runs_pay_across(const job *j, unsigned across, bool past_cache) {
    const tuning *tuned = job_tuning(j);
    int64_t extent = j->layout->extent[across];
    return j->layout->extent[0] >= tuned->strided.short_axis &&
           extent < tuned->strided.short_axis &&
           8 * extent >= tuned->strided.eighths_filled[past_cache] * j->geometry->width;
}

// On the CPU a run is neighbouring elements. On a GPU its elements are as far apart as there are
// runs.
static void add_axes(const job *j, const walk *w) {
    const layout *l = j->layout;
    const tuning *tuned = job_tuning(j);
    bool cpu = job_is_on_cpu(j);
    unsigned across = crossing_axis(l);
    bool past_cache = across && job_outgrows_cache(j, l->extent[0] * l->extent[across]);
    bool runs_across = across && runs_pay_across(j, across, past_cache);
    unsigned axis = runs_across ? across : run_axis(j), extent = (unsigned)l->extent[axis];
    unsigned runs = howmany(extent, w->width);
    if (runs > tuned->strided.many_runs)
        runs = roundup(runs, tuned->strided.line_runs);
    w->shape->length = cpu ? extent / w->width : extent % runs;
    w->shape->short_count = (unsigned char)(cpu ? extent % w->width : extent / runs);
    w->shape->extra_count = (unsigned char)(cpu ? w->width - w->shape->short_count : 1);
    walk_set_element_steps(w, axis, cpu ? 1 : runs);

    // Runs that share an input's lines must be made while those are in the cache, so their axis
    // goes first.
    unsigned first = runs_across && past_cache ? across : 0;
    for (unsigned i = 0; i < l->rank; i++) {
        unsigned next = i == 0 ? first : i - (i <= first);
        if (next == axis)
            w->shape->run_axis = (unsigned char)walk_add_axis(w, next, runs, cpu ? w->width : 1);
        else
            walk_add_axis(w, next, l->extent[next], 1);
    }
}

static void plan_one(const job *j, planned_launch *launch) {
    walk_by_lanes(j, add_axes, launch);
}

static jit_status plan(const job *j, launch_sink *sink) {
    return elementwise_plan(j, plan_one, true, sink);
}

const variant strided_variant = {
    .source = {.name = "strided",
               .contract = 2,
               .write = elementwise_write,
               .arguments = {embedded_walk_arguments},
               .templates = {embedded_walk, embedded_strided},
               .computes_indices = true},
    .measure = measure,
    .needs = "an elementwise kernel",
    .plan = plan,
};
