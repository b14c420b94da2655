// The numbers here come from timings on an H100.
#include "jit/tile_singly.h"

enum { SIDE = 32, FEWEST_TURNS = 2 };

unsigned singly_bytes(const walk *w, const geometry *g, unsigned pitch) {
    unsigned bytes = 0;
    for (unsigned i = 0; i < g->single_inputs; i++)
        bytes += roundup(w->tile.a_size * pitch * w->l->size[i], 8);
    return bytes;
}

// A side of at most `most`. Along a short axis it is one that leaves the last tile nearly full.
static unsigned side_along(unsigned extent, unsigned most, unsigned lanes) {
    return extent < lanes ? howmany(extent, howmany(extent, most)) : most;
}

// The longest second side for which the lanes cover the tile in `turns`, whichever way its lines run.
static unsigned side_beside(unsigned side, unsigned turns, unsigned lanes) {
    return MIN(lanes / howmany(side, turns), turns * (lanes / side));
}

// The side along b where both axes are long. In a job past the cache, each end of an output line
// that is not aligned costs a partial write, so there the lines along a are long.
static unsigned usual_side(const walk *w, unsigned turns, int64_t at_once) {
    enum { CACHED_JOB = 40 }; // elements for each lane that runs at once
    if (turns < SINGLE_TURNS || w->l->count <= at_once * CACHED_JOB)
        return turns * SIDE / 4;
    return w->width <= 4 ? SIDE / 2 : SIDE;
}

// An odd number of groups, each as long as what a wave reads from one line, spreads that read over
// the banks of shared memory.
static unsigned pitch_for(const walk *w) {
    enum { BANKS = 32, BANK_BYTES = 4 };
    unsigned group = howmany(BANK_BYTES, w->l->size[0]);
    while (group * w->tile.a_size < BANKS)
        group *= 2;
    return (howmany(w->tile.b_size, group) | 1) * group;
}

// Returns the lanes of the whole launch.
static int64_t shape_for(walk *w, unsigned turns, unsigned lanes, int64_t at_once) {
    tile_shape *t = &w->tile;
    unsigned a = w->shape.a_extent, b = t->b_extent;
    unsigned most = MIN(a, b) < lanes ? turns * SIDE / 4 : usual_side(w, turns, at_once);
    if (a < MIN(b, lanes)) {
        t->a_size = side_along(a, most, lanes);
        t->b_size = side_along(b, side_beside(t->a_size, turns, lanes), lanes);
    } else {
        t->b_size = side_along(b, most, lanes);
        t->a_size = side_along(a, side_beside(t->b_size, turns, lanes), lanes);
    }
    t->pitch = pitch_for(w);
    return w->l->count / a / b * howmany(a, t->a_size) * howmany(b, t->b_size) * lanes;
}

static tile_phase seating(unsigned side, unsigned lanes) {
    return (tile_phase){.multiplier = (1U << SEAT_SHIFT) / side + 1, .lines = lanes / side};
}

void singly_fit(walk *w, const geometry *g, const device *d) {
    // Smaller tiles end sooner while the device has lanes to spare.
    unsigned turns = FEWEST_TURNS;
    while (shape_for(w, turns, g->lanes, d->lanes) > d->lanes * turns / 4 && turns < SINGLE_TURNS)
        turns *= 2;
    // A tile of one turn is within SINGLE_ROOM.
    while (singly_bytes(w, g, w->tile.pitch) > MAX_TILE_BYTES)
        shape_for(w, turns /= 2, g->lanes, d->lanes);
    w->tile.in = seating(w->tile.b_size, g->lanes);
    w->tile.out = seating(w->tile.a_size, g->lanes);
}
