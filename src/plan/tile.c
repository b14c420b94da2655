// The numbers here come from timings on an H100.
#include "plan/tile.h"

#include "plan/tile_singly.h"

#include <stdlib.h>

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

// A side pays from `shortest` on in a large job. It must be longer by `more` in a job of one
// element for each lane that runs at once, by half of that in a job of two, and so on.
static bool side_pays(const layout *l, const device *d, int64_t side, int shortest, int more) {
    enum { ALWAYS_PAYS = 64 };
    return side >= ALWAYS_PAYS || (side - shortest + 1) * l->count > more * d->lanes;
}

// Without a tile, lanes that take short lines still touch memory close together, and none is idle
// or waits at a barrier. An input that is contiguous along a favours that, as a tile gains it
// nothing.
bool tile_pays(const layout *l, const geometry *g, const device *d) {
    unsigned across = tile_axis(l);
    if (!across)
        return false;
    int64_t a = l->extent[0], b = l->extent[across];
    if (d->target.backend == BACKEND_CPU)
        return a >= 8 && b >= 5;
    bool mixed = false, ragged = a % g->width || b % g->width;
    for (unsigned i = 0; i < l->first_output; i++)
        mixed |= l->stride[0][i] == 1;
    // Small elements cost the most when they are taken singly.
    bool costly = ragged && g->width > 4;
    // A block takes one tile, however little of the face of a and b there is to fill it.
    int64_t smallest_face = !costly ? 1024 : mixed ? 4096 : 2048;
    int shortest_a = mixed && ragged ? 12 : 7;
    int shortest_b = mixed && costly ? 13 : g->width > 4 ? 8 : 5;
    return a * b >= smallest_face && side_pays(l, d, a, shortest_a, mixed ? 45 : 25) &&
           side_pays(l, d, b, shortest_b, mixed ? 24 : 12);
}

// Sides that are powers of two, as near to `b` as the operands allow, and no longer than the block
// has lanes.
static void shape_in_powers(walk *w, const geometry *g, unsigned elements, unsigned b) {
    unsigned a = elements / b, a_extent = w->shape.a_extent, b_extent = w->tile.b_extent;
    while (a > g->width && a / 2 >= a_extent && b < g->lanes)
        a /= 2, b *= 2;
    while (b > g->width && b / 2 >= b_extent && a < MIN(a_extent, g->lanes))
        b /= 2, a *= 2;
    w->tile.a_size = a;
    w->tile.b_size = b;
    w->tile.pitch = b * (g->width + 1) + g->width;
}

static tile_phase phase_for(unsigned line, unsigned width, bool wide) {
    return (tile_phase){.fast_bits = (unsigned)__builtin_ctz(wide ? line / width : line),
                        .wide = wide};
}

// Returns the bytes of shared memory, as the three ways to plan do. An input that does not fit is
// read where it is.
static unsigned place_runs(walk *w, unsigned across, bool wide_in, bool wide_out) {
    const layout *l = w->l;
    tile_shape *t = &w->tile;
    t->in = phase_for(t->b_size, w->width, wide_in);
    t->out = phase_for(t->a_size, w->width, wide_out);
    unsigned shared = 0;
    for (unsigned i = 0; i < l->first_output; i++) {
        unsigned bytes = roundup(t->a_size / w->width * t->pitch * l->size[i], 16);
        bool staged = is_across(l, i, across) && shared + bytes <= MAX_TILE_BYTES;
        w->staged_at[i] = staged ? (int32_t)shared : -1;
        shared += staged ? bytes : 0;
    }
    return shared;
}

// A job whose tiles can then all run at once ends sooner with each done in one pass. Output lines
// of one vector leave nothing for a second.
static unsigned plan_runs(walk *w, const geometry *g, const device *d, unsigned across,
                          bool whole_in) {
    bool one_pass = w->l->count <= d->lanes * g->width || w->shape.a_extent <= g->width;
    unsigned elements = g->lanes * g->width * (one_pass ? 1 : g->passes);
    shape_in_powers(w, g, elements, 1U << (__builtin_ctz(elements) + one_pass) / 2);
    return place_runs(w, across, whole_in, true);
}

static unsigned plan_singles(walk *w, const geometry *g, const device *d, unsigned across) {
    singly_fit(w, g, d);
    for (unsigned i = 0; i < w->l->first_output; i++)
        w->staged_at[i] = is_across(w->l, i, across) ? 0 : -1;
    return singly_bytes(w, g, w->tile.pitch);
}

// For the code of packs before launch ABI 3. That of ABI 2 pads each line by one element, and that
// of ABI 1 takes the same tile as runs of single elements.
static unsigned plan_unfitted_singles(walk *w, const geometry *g, unsigned across) {
    enum { SIDE = 32 };
    shape_in_powers(w, g, g->lanes * MIN(SINGLE_TURNS, g->width * g->passes), SIDE);
    if (singly_bytes(w, g, w->tile.b_size + 1) > MAX_TILE_BYTES)
        shape_in_powers(w, g, SIDE * SIDE, SIDE);
    unsigned as_runs = place_runs(w, across, false, false);
    return MAX(as_runs, singly_bytes(w, g, w->tile.b_size + 1));
}

unsigned tile_plan(walk *w, const geometry *g, const device *d) {
    enum { SMALL_JOB = 2 }; // elements for each lane that runs at once: vectors gain it nothing
    const layout *l = w->l;
    tile_shape *t = &w->tile;
    unsigned across = tile_axis(l);
    w->shape.a_extent = (unsigned)l->extent[0];
    t->b_extent = (unsigned)l->extent[across];
    axes_set_steps(w, w->a_step, 0, 1);
    axes_set_steps(w, w->b_step, across, 1);

    bool cpu = d->target.backend == BACKEND_CPU; // which moves any part of a vector anywhere
    bool whole_out = w->shape.a_extent % w->width == 0 && axes_are_aligned(w, l->first_output, 0);
    bool whole_in = t->b_extent % w->width == 0;
    for (unsigned i = 0; i < l->first_output; i++)
        whole_in &= !is_across(l, i, across) || axes_are_aligned(w, i, across);

    w->shape.singly = l->count <= SMALL_JOB * d->lanes || !(cpu || (whole_in && whole_out));
    unsigned shared = !w->shape.singly ? plan_runs(w, g, d, across, whole_in)
                      : g->fits_tiles  ? plan_singles(w, g, d, across)
                                       : plan_unfitted_singles(w, g, across);

    // Tiles that share the ends of their lines must run while those are in the cache.
    unsigned a_tiles = howmany(w->shape.a_extent, t->a_size);
    unsigned b_tiles = howmany(t->b_extent, t->b_size);
    w->shape.b_first = a_tiles > MAX(b_tiles, d->lanes / g->lanes / 2);
    axes_add(w, 0, a_tiles, t->a_size);
    axes_add(w, across, b_tiles, t->b_size);
    for (unsigned axis = 1; axis < l->rank; axis++)
        if (axis != across)
            axes_add(w, axis, l->extent[axis], 1);
    return shared;
}
