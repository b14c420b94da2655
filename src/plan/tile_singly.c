// The numbers here come from timings on an H100.
#include "plan/tile_singly.h"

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

// The longest second side for which the lanes cover the tile in `turns`, whichever way its lines
// run.
static unsigned side_beside(unsigned side, unsigned turns, unsigned lanes) {
    return MIN(lanes / howmany(side, turns), turns * (lanes / side));
}

// Smaller tiles end sooner while the device has lanes to spare. Wide elements need fewer turns to
// keep memory busy.
static unsigned turns_for(const walk *w, int64_t at_once) {
    if (4 * w->l->count <= 3 * at_once)
        return 2;
    return w->l->count <= at_once * (w->width > 4 ? 2 : 4) || w->width <= 2 ? 4 : SINGLE_TURNS;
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

// The side along a short axis is chosen first, or else that along b. In a job past the cache, each
// end of an output line that is within a sector costs a partial write, so there the lines along a
// are long, and are whole sectors if the axis is.
static void shape_for(walk *w, unsigned turns, unsigned lanes, bool cached) {
    tile_shape *t = &w->tile;
    unsigned a = w->shape.a_extent, b = t->b_extent, most = 8 * turns;
    if (a < MIN(b, lanes)) {
        t->a_size = side_along(a, most, lanes);
        t->b_size = side_along(b, side_beside(t->a_size, turns, lanes), lanes);
    } else {
        t->b_size = side_along(b, cached ? most : MIN(most, w->width > 4 ? 32 : 16), lanes);
        t->a_size = side_along(a, side_beside(t->b_size, turns, lanes), lanes);
        unsigned sector = 2 * w->width;
        if (!cached && a % sector == 0 && t->a_size > sector)
            t->a_size -= t->a_size % sector;
    }
    t->pitch = pitch_for(w);
}

static tile_phase seating(unsigned side, unsigned lanes) {
    return (tile_phase){.multiplier = (1U << SEAT_SHIFT) / side + 1, .lines = lanes / side};
}

void singly_fit(walk *w, const geometry *g, const device *d) {
    unsigned turns = turns_for(w, d->lanes);
    bool cached = !is_past_cache(d, w->l->count);
    shape_for(w, turns, g->lanes, cached);
    // A tile of one turn is within SINGLE_ROOM.
    while (singly_bytes(w, g, w->tile.pitch) > MAX_TILE_BYTES)
        shape_for(w, turns /= 2, g->lanes, cached);
    w->tile.in = seating(w->tile.b_size, g->lanes);
    w->tile.out = seating(w->tile.a_size, g->lanes);
}
