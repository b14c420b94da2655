#include "jit/tile.h"

#include <stdlib.h>

// In elements for each lane that the device runs at once, from timings on an H100. Up to this, the
// job stays in the last-level cache, and its time goes on waiting more than on moving.
enum { MIDDLING_JOB = 40 };

static bool is_across(const layout *l, unsigned input, unsigned axis) {
    return l->stride[axis][input] == 1 && llabs(l->stride[0][input]) > 1;
}

unsigned tile_axis(const layout *l) {
    for (unsigned input = 0; l->stride[0][l->first_output] == 1 && input < l->first_output; input++)
        for (unsigned axis = 1; axis < l->rank; axis++)
            if (is_across(l, input, axis))
                return axis;
    return 0;
}

static void set_sides(walk *w, unsigned a, unsigned b) {
    w->tile.a_size = a;
    w->tile.b_size = b;
    w->tile.pitch = b * (w->width + 1) + w->width;
}

// The shared memory that kernels/tile_singly.hip takes.
static unsigned single_tile_bytes(const layout *l) {
    unsigned bytes = 0;
    for (unsigned i = 0; i < l->first_output; i++)
        bytes += SINGLE_SIDE * SINGLE_LINE * l->size[i];
    return bytes;
}

// Says whether the job ends sooner so. It does if all its blocks run at once, and for longer where
// runs could not be moved whole, or would be no longer than a lane's share of this tile.
static bool shape_for_singles(walk *w, const geometry *g, int64_t at_once, bool aligned) {
    unsigned a_extent = w->shape.a_extent, b_extent = w->tile.b_extent;
    int64_t lanes = w->l->count / a_extent / b_extent * howmany(a_extent, SINGLE_SIDE) *
                    howmany(b_extent, SINGLE_SIDE) * g->lanes;
    bool halved = 4 * lanes <= at_once && g->width <= SINGLE_SIDE / 2;
    set_sides(w, SINGLE_SIDE, halved ? SINGLE_SIDE / 2 : SINGLE_SIDE);
    unsigned share = SINGLE_SIDE * SINGLE_SIDE / g->lanes;
    int64_t most_lanes = aligned             ? at_once
                         : g->width <= share ? at_once * MIDDLING_JOB / share
                                             : at_once * 3 / 2;
    return lanes <= most_lanes && single_tile_bytes(w->l) <= MAX_TILE_BYTES;
}

// As square as the operands allow, with no side longer than the block has lanes. A middling job
// ends sooner as more tiles, each done in one pass. In a larger one, each end of an output line
// that is not aligned costs a partial write, so there the lines are long.
static void shape_for_runs(walk *w, const geometry *g, int64_t at_once, bool output_aligned) {
    enum { SHORTEST_READ = 16 };
    bool middling = w->l->count <= at_once * MIDDLING_JOB;
    unsigned elements = g->lanes * g->width * (middling ? 1 : g->passes);
    unsigned b = 1U << (__builtin_ctz(elements) + middling) / 2;
    if (!middling && !output_aligned && w->tile.b_extent > b)
        b = MAX(2 * g->width, SHORTEST_READ);
    unsigned a = elements / b;
    while (a > g->width && a / 2 >= w->shape.a_extent && b < g->lanes)
        a /= 2, b *= 2;
    while (b > g->width && b / 2 >= w->tile.b_extent && a < MIN(w->shape.a_extent, g->lanes))
        b /= 2, a *= 2;
    set_sides(w, a, b);
}

// Aligned lines are moved a vector to a lane. Otherwise each lane's run crosses the lines, so that
// neighbouring lanes still touch neighbouring elements.
static tile_phase phase_for(unsigned line, unsigned width, bool aligned) {
    return (tile_phase){(unsigned)__builtin_ctz(aligned ? line / width : line), aligned};
}

// Returns the bytes of shared memory. An input that does not fit is read where it is.
static unsigned place_staged(walk *w, unsigned across) {
    const layout *l = w->l;
    unsigned shared = 0;
    for (unsigned i = 0; i < l->first_output; i++) {
        unsigned bytes = roundup(w->tile.a_size / w->width * w->tile.pitch * l->size[i], 16);
        bool staged = is_across(l, i, across) && shared + bytes <= MAX_TILE_BYTES;
        w->staged_at[i] = staged ? (int32_t)shared : -1;
        shared += staged ? bytes : 0;
    }
    return shared;
}

unsigned tile_plan(walk *w, const geometry *g, const device *d) {
    const layout *l = w->l;
    tile_shape *t = &w->tile;
    unsigned across = tile_axis(l);
    w->shape.a_extent = (unsigned)l->extent[0];
    t->b_extent = (unsigned)l->extent[across];
    axes_set_steps(w, w->a_step, 0, 1);
    axes_set_steps(w, w->b_step, across, 1);

    // A CPU writes a vector anywhere, and far faster than it scatters one.
    bool output_aligned =
        d->target.backend == BACKEND_CPU || axes_are_aligned(w, l->first_output, 0);
    bool inputs_aligned = t->b_extent % w->width == 0; // wide reads take whole vectors only
    for (unsigned i = 0; i < l->first_output; i++)
        inputs_aligned &= !is_across(l, i, across) || axes_are_aligned(w, i, across);

    int64_t at_once = device_lanes(d);
    w->shape.singly = shape_for_singles(w, g, at_once, inputs_aligned && output_aligned);
    if (!w->shape.singly)
        shape_for_runs(w, g, at_once, output_aligned);
    // The launch ABI lets a kernel take any tile as runs, and stored ones do, so the runs are
    // described either way.
    unsigned shared = place_staged(w, across);
    t->in = phase_for(t->b_size, w->width, inputs_aligned);
    t->out = phase_for(t->a_size, w->width, output_aligned);

    axes_add(w, 0, howmany(w->shape.a_extent, t->a_size), t->a_size);
    axes_add(w, across, howmany(t->b_extent, t->b_size), t->b_size);
    for (unsigned axis = 1; axis < l->rank; axis++)
        if (axis != across)
            axes_add(w, axis, l->extent[axis], 1);
    return w->shape.singly ? MAX(shared, single_tile_bytes(l)) : shared;
}
