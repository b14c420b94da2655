// Transposes. The outputs are contiguous along axis a, and some inputs along axis b. A block takes
// a tile of the two through shared memory: in vectors if both sides are aligned, or else in single
// elements.
#include "embedded.h"
#include "plan/variants/walk.h"
#include "templates/arguments/tile_arguments.h"

#include <sys/param.h>

typedef TILE_ARGUMENTS(JIT_MAX_TENSORS) tile_arguments;

enum {
    TILE_BYTES = 48 * 1024, // every GPU gives a block this much shared memory without being asked
    LEAST_ROOM = 1280,      // elements in the largest tile of one for each lane, with its padding
    BANKS = 32,
    BANK_BYTES = 4,
};

static bool measure(const program *p, const target *t, geometry *g) {
    if (!elementwise_measure(p, t, g))
        return false;
    g->lane_vectors = t->family->tuning->tile.passes;
    g->shared_bytes = TILE_BYTES;
    for (unsigned bytes = 0; g->staged_inputs < p->input_count; g->staged_inputs++)
        if ((bytes += LEAST_ROOM * types[p->inputs[g->staged_inputs].dtype].size) > TILE_BYTES)
            break;
    return true;
}

static bool allows(const job *j) {
    return crossing_axis(j->layout) != 0;
}

static bool side_pays(const job *j, int64_t side, int64_t shortest, int64_t more) {
    return side >= job_tuning(j)->tile.always_pays ||
           (side - shortest + 1) * j->layout->count > more * j->machine->lanes;
}

// Without a tile, lanes that take short lines still touch memory close together, and none is idle
// or waits at a barrier. An input that is contiguous along a favours that, as a tile gains it
// nothing. Small elements cost the most when they are taken one at a time.
static bool pays(const job *j) {
    const layout *l = j->layout;
    int64_t a = l->extent[0], b = l->extent[crossing_axis(l)];
    bool mixed = false, ragged = (a | b) % j->geometry->width;
    for (unsigned i = 0; i < l->first_output; i++)
        mixed |= l->stride[0][i] == 1;
    const tile_threshold *from = &job_tuning(j)->tile.from[mixed][ragged && has_small_elements(j)];
    return a * b >= from->face && side_pays(j, a, from->a.shortest, from->a.more) &&
           side_pays(j, b, from->b.shortest, from->b.more);
}

// The sides are powers of two, as near to a square as the operands allow. A job whose tiles can all
// run at once ends sooner with each done in one pass. An input that does not fit in shared memory
// is read where it is. Returns the bytes of shared memory.
static unsigned shape_for_vectors(const job *j, unsigned a_length, tile_arguments *t) {
    const geometry *g = j->geometry;
    const layout *l = j->layout;
    bool one_pass = l->count <= j->machine->lanes * g->width || a_length <= g->width;
    unsigned elements = g->lanes * g->width * (one_pass ? 1 : g->lane_vectors);
    unsigned b = 1U << (__builtin_ctz(elements) + one_pass) / 2, a = elements / b;
    while (a > g->width && a / 2 >= a_length && b < g->lanes)
        a /= 2, b *= 2;
    while (b > g->width && b / 2 >= t->b_length && a < MIN(a_length, g->lanes))
        b /= 2, a *= 2;
    t->a_size = a;
    t->b_size = b;
    t->pitch = b * (g->width + 1) + g->width;
    t->along_a = (tile_lines){.vector_bits = (unsigned)__builtin_ctz(a / g->width)};
    t->along_b = (tile_lines){.vector_bits = (unsigned)__builtin_ctz(b / g->width)};

    unsigned shared = 0;
    for (unsigned i = 0; i < l->first_output; i++) {
        unsigned bytes = roundup(a / g->width * t->pitch * l->size[i], 16);
        t->operands[i].is_across &= shared + bytes <= g->shared_bytes;
        t->operands[i].staged_at = (int)shared;
        shared += t->operands[i].is_across ? bytes : 0;
    }
    return shared;
}

// A side of at most `most`. Along a short axis it is one that leaves the last tile nearly full.
static unsigned side_along(unsigned length, unsigned most, unsigned lanes) {
    return length < lanes ? howmany(length, howmany(length, most)) : most;
}

// The longest second side for which the lanes cover the tile with `each` elements for each,
// whichever way its lines run.
static unsigned side_beside(unsigned side, unsigned each, unsigned lanes) {
    return MIN(lanes / howmany(side, each), each * (lanes / side));
}

// The side along a short axis is chosen first, or else that along b. In a job past the cache, each
// end of an output line that is within a sector costs a partial write, so there the lines along a
// are long, and are whole sectors if the axis is. Returns the bytes of shared memory.
static unsigned fit_elements(const job *j, unsigned a, unsigned each, tile_arguments *t) {
    const layout *l = j->layout;
    unsigned b = t->b_length, most = LANE_ELEMENTS * each, lanes = j->geometry->lanes;
    if (a < MIN(b, lanes)) {
        t->a_size = side_along(a, most, lanes);
        t->b_size = side_along(b, side_beside(t->a_size, each, lanes), lanes);
    } else {
        bool cached = !job_outgrows_cache(j, l->count);
        most = cached ? most : MIN(most, job_tuning(j)->tile.uncached_b[has_small_elements(j)]);
        t->b_size = side_along(b, most, lanes);
        t->a_size = side_along(a, side_beside(t->b_size, each, lanes), lanes);
        unsigned sector = 2 * j->geometry->width;
        if (!cached && a % sector == 0 && t->a_size > sector)
            t->a_size -= t->a_size % sector;
    }

    // An odd number of groups, each as long as what a wave reads from one line, spreads that read
    // over the banks of shared memory.
    unsigned group = howmany(BANK_BYTES, l->size[0]), shared = 0;
    while (group * t->a_size < BANKS)
        group *= 2;
    t->pitch = (howmany(t->b_size, group) | 1) * group;
    for (unsigned i = 0; i < l->first_output; i++) {
        t->operands[i].staged_at = (int)shared;
        if (i < j->geometry->staged_inputs)
            shared += roundup(t->a_size * t->pitch * l->size[i], 8);
    }
    return shared;
}

static tile_lines lines_of(unsigned side, unsigned lanes) {
    return (tile_lines){.multiplier = (1U << LINE_SHIFT) / side + 1, .lines = lanes / side};
}

// Smaller tiles end sooner while the device has lanes to spare, and 8-byte elements keep memory
// busy with fewer for each lane.
static unsigned shape_for_elements(const job *j, unsigned a_length, tile_arguments *t) {
    int64_t count = j->layout->count, at_once = j->machine->lanes;
    bool half = count <= at_once * job_tuning(j)->tile.half_load[has_small_elements(j)] ||
                j->geometry->width <= 2;
    unsigned each = LANE_ELEMENTS / (4 * count <= 3 * at_once ? 4 : half ? 2 : 1), shared = 0;
    while ((shared = fit_elements(j, a_length, each, t)) > j->geometry->shared_bytes)
        each /= 2;
    t->along_a = lines_of(t->a_size, j->geometry->lanes);
    t->along_b = lines_of(t->b_size, j->geometry->lanes);
    return shared;
}

static void plan_one(const job *j, planned_launch *launch) {
    const layout *l = j->layout;
    walk w = walk_start(j, launch);
    tile_arguments *t = LAUNCH_PART(launch, tile_arguments, l->operands);
    unsigned across = crossing_axis(l), a_length = (unsigned)l->extent[0];
    w.shape->length = a_length;
    t->b_length = (unsigned)l->extent[across];
    walk_set_element_steps(&w, 0, 1);
    bool whole = (a_length | t->b_length) % w.width == 0 && walk_is_aligned(&w, l->first_output, 0);
    for (unsigned i = 0; i < l->operands; i++) {
        t->operands[i].b_step = walk_step(&w, i, across, 1);
        t->operands[i].is_across = i < l->first_output && lies_across(l, i, across);
        whole &= !t->operands[i].is_across || walk_is_aligned(&w, i, across);
    }

    // The CPU moves any part of a vector anywhere.
    w.shape->by_element = l->count <= job_tuning(j)->tile.vector_load * j->machine->lanes ||
                          !(whole || job_is_on_cpu(j));
    launch->shared_bytes =
        (w.shape->by_element ? shape_for_elements : shape_for_vectors)(j, a_length, t);

    // Tiles that share the ends of their lines must run while those are in the cache.
    unsigned a_tiles = howmany(a_length, t->a_size), b_tiles = howmany(t->b_length, t->b_size);
    t->b_first = a_tiles > MAX(b_tiles, j->machine->lanes / launch->lanes / 2);
    walk_add_axis(&w, 0, a_tiles, t->a_size);
    walk_add_axis(&w, across, b_tiles, t->b_size);
    for (unsigned axis = 1; axis < l->rank; axis++)
        if (axis != across)
            walk_add_axis(&w, axis, l->extent[axis], 1);
    launch->blocks = w.shape->items;
}

static jit_status plan(const job *j, launch_sink *sink) {
    return elementwise_plan(j, plan_one, true, sink);
}

const variant tile_variant = {
    .source = {.name = "tile",
               .contract = 2,
               .write = elementwise_write,
               .arguments = {embedded_walk_arguments, embedded_tile_arguments},
               .templates = {embedded_walk, embedded_tile_elements, embedded_tile},
               .computes_indices = true},
    .measure = measure,
    .allows = allows,
    .pays = pays,
    .needs = "an elementwise kernel",
    .plan = plan,
};
