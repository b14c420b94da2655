#include "jit/tile.h"

#include <stdlib.h>

// This, and the other numbers here, come from timings on an H100.
enum { SINGLE_SIDE = 32 };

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

// Without a tile, lanes that write short lines along a still read close together, and none is idle.
// On a GPU that wins if the lines would leave much of a tile empty, or the job is small. An input
// that is contiguous along a favours it, as a tile gains that one nothing.
bool tile_pays(const layout *l, const device *d) {
    enum { SHORTEST_A = 8, SHORTEST_B = 5 };
    unsigned across = tile_axis(l);
    int64_t a = l->extent[0];
    if (!across || a < SHORTEST_A || l->extent[across] < SHORTEST_B)
        return false;
    if (a >= 2 * (int64_t)SINGLE_SIDE || d->target.backend == BACKEND_CPU)
        return true;
    bool mixed = false;
    for (unsigned i = 0; i < l->first_output; i++)
        mixed |= l->stride[0][i] == 1;
    int64_t side = (int64_t)2 << (63 - __builtin_clzll((uint64_t)a - 1));
    int64_t eighths_needed = mixed && a < SINGLE_SIDE ? 7 : 6;
    return 8 * a >= eighths_needed * side && l->count > (mixed ? 2 * d->lanes : d->lanes / 2);
}

// As near to `b` as the operands allow, with no side longer than the block has lanes. Returns the
// lanes of the whole launch.
static int64_t shape_tile(walk *w, const geometry *g, unsigned elements, unsigned b) {
    unsigned a = elements / b, a_extent = w->shape.a_extent, b_extent = w->tile.b_extent;
    while (a > g->width && a / 2 >= a_extent && b < g->lanes)
        a /= 2, b *= 2;
    while (b > g->width && b / 2 >= b_extent && a < MIN(a_extent, g->lanes))
        b /= 2, a *= 2;
    w->tile.a_size = a;
    w->tile.b_size = b;
    w->tile.pitch = b * (g->width + 1) + g->width;
    return w->l->count / a_extent / b_extent * howmany(a_extent, a) * howmany(b_extent, b) *
           g->lanes;
}

// The shared memory that kernels/tile_singly.hip takes.
static unsigned single_tile_bytes(const walk *w, const geometry *g) {
    unsigned bytes = 0;
    for (unsigned i = 0; i < g->single_inputs; i++)
        bytes += roundup(w->tile.a_size * (w->tile.b_size + 1) * w->l->size[i], 8);
    return bytes;
}

// The side along b for the larger tile. In a job past the cache, each end of an output line that is
// not aligned costs a partial write, so there the lines along a are long.
static unsigned deep_side(const walk *w, int64_t at_once) {
    enum { CACHED_JOB = 40 }; // elements for each lane that runs at once
    if (w->l->count <= at_once * CACHED_JOB || w->tile.b_extent <= 2 * SINGLE_SIDE)
        return 2 * SINGLE_SIDE;
    return w->width <= 4 ? SINGLE_SIDE / 2 : SINGLE_SIDE;
}

// Smaller tiles end sooner while the device has lanes to spare. Returns the lanes of the launch.
static int64_t shape_for_singles(walk *w, const geometry *g, int64_t at_once) {
    unsigned shallow = SINGLE_SIDE * SINGLE_SIDE;
    unsigned deep = g->lanes * MIN(SINGLE_TURNS, g->width * g->passes);
    int64_t lanes = shape_tile(w, g, shallow, SINGLE_SIDE);
    if (4 * lanes <= at_once && g->width <= SINGLE_SIDE / 2)
        return shape_tile(w, g, shallow / 2, SINGLE_SIDE / 2);
    if (lanes <= at_once)
        return lanes;
    lanes = shape_tile(w, g, deep, MIN(deep_side(w, at_once), deep / SINGLE_SIDE));
    return single_tile_bytes(w, g) <= MAX_TILE_BYTES ? lanes
                                                     : shape_tile(w, g, shallow, SINGLE_SIDE);
}

// A job whose tiles can then all run at once ends sooner with each done in one pass.
static void shape_for_runs(walk *w, const geometry *g, int64_t at_once) {
    bool one_pass = w->l->count <= at_once * g->width;
    unsigned elements = g->lanes * g->width * (one_pass ? 1 : g->passes);
    shape_tile(w, g, elements, 1U << (__builtin_ctz(elements) + one_pass) / 2);
}

static tile_phase phase_for(unsigned line, unsigned width, bool wide) {
    return (tile_phase){(unsigned)__builtin_ctz(wide ? line / width : line), wide};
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

    bool cpu = d->target.backend == BACKEND_CPU; // which moves any part of a vector anywhere
    bool whole_out =
        cpu || (w->shape.a_extent % w->width == 0 && axes_are_aligned(w, l->first_output, 0));
    bool whole_in = t->b_extent % w->width == 0;
    for (unsigned i = 0; i < l->first_output; i++)
        whole_in &= !is_across(l, i, across) || axes_are_aligned(w, i, across);

    int64_t at_once = d->lanes;
    bool singly =
        shape_for_singles(w, g, at_once) <= at_once / 2 || !(cpu || (whole_in && whole_out));
    w->shape.singly = singly;
    if (!singly)
        shape_for_runs(w, g, at_once);
    // Code of launch ABI 1 takes every tile as runs, so these are set either way.
    unsigned shared = place_staged(w, across);
    t->in = phase_for(t->b_size, w->width, whole_in && !singly);
    t->out = phase_for(t->a_size, w->width, !singly);

    // Tiles that share the ends of their lines must run while those are in the cache.
    unsigned a_tiles = howmany(w->shape.a_extent, t->a_size);
    unsigned b_tiles = howmany(t->b_extent, t->b_size);
    w->shape.b_first = a_tiles > MAX(b_tiles, at_once / g->lanes / 2);
    axes_add(w, 0, a_tiles, t->a_size);
    axes_add(w, across, b_tiles, t->b_size);
    for (unsigned axis = 1; axis < l->rank; axis++)
        if (axis != across)
            axes_add(w, axis, l->extent[axis], 1);
    return singly ? MAX(shared, single_tile_bytes(w, g)) : shared;
}
