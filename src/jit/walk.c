#include "jit/walk.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)WALK_RANK == (int)MAX_RANK, "each axis of a layout becomes one axis of work");

// The pointers are into the kernel's arguments. Each array has an item for each operand.
typedef struct {
    const layout *l;
    unsigned width;
    walk_shape shape;
    tile_shape tile;
    int32_t *a_step, *axes, *b_step, *staged_at;
} walk;

enum { DIVISOR_WORDS = sizeof(axis_divisor) / sizeof(int32_t) };

// In bytes. One that does not fit is never taken, since the launch spans less.
static void set_steps(const walk *w, int32_t *steps, unsigned axis, int64_t scale) {
    for (unsigned i = 0; i < w->l->operands; i++)
        steps[i] = (int32_t)((uint64_t)w->l->stride[axis][i] * (uint64_t)scale * w->l->size[i]);
}

// Adds an axis of work, each step of which moves `scale` steps along the layout's axis.
static unsigned add_axis(walk *w, unsigned axis, int64_t extent, int64_t scale) {
    unsigned d = w->shape.rank++;
    unsigned shift = extent > 1 ? 32 - (unsigned)__builtin_clz((unsigned)extent - 1) : 0;
    uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)extent;
    axis_divisor divisor = {(unsigned)extent, (unsigned)((excess << 32) / (uint64_t)extent + 1),
                            shift};
    int32_t *record = w->axes + d * (DIVISOR_WORDS + w->l->operands);
    memcpy(record, &divisor, sizeof divisor);
    set_steps(w, record + DIVISOR_WORDS, axis, scale);
    w->shape.items *= (unsigned)extent;
    return d;
}

// Whether each of the operand's lines along `axis` starts on a whole vector.
static bool is_aligned(const walk *w, unsigned operand, unsigned axis) {
    uint64_t bits = (uintptr_t)w->l->data[operand] >> __builtin_ctz(w->l->size[operand]);
    for (unsigned d = 0; d < w->l->rank; d++)
        bits |= d == axis ? 0 : (uint64_t)w->l->stride[d][operand];
    return (bits & (w->width - 1)) == 0;
}

static void plan_rows(walk *w) {
    const layout *l = w->l;
    unsigned most_skew = is_aligned(w, l->first_output, 0) ? 0 : w->width - 1;
    w->shape.a_extent = (unsigned)l->extent[0];
    add_axis(w, 0, howmany(w->shape.a_extent + most_skew, w->width), 0);
    set_steps(w, w->a_step, 0, 1);
    for (unsigned d = 1; d < l->rank; d++)
        add_axis(w, d, l->extent[d], 1);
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

// On the CPU a run is neighbouring elements. On a GPU its elements are as far apart as there are
// runs.
static void plan_strided(walk *w, bool cpu) {
    enum { SECTOR_RUNS = 64 }; // rounding to this starts each of a run's elements on a cache line
    const layout *l = w->l;
    unsigned axis = run_axis(w, cpu), extent = (unsigned)l->extent[axis];
    unsigned runs = howmany(extent, w->width);
    if (!cpu && runs > 16 * SECTOR_RUNS)
        runs = roundup(runs, SECTOR_RUNS);
    w->shape.a_extent = cpu ? extent / w->width : extent % runs;
    w->shape.short_count = (unsigned char)(cpu ? extent % w->width : extent / runs);
    w->shape.extra_count = (unsigned char)(cpu ? w->width - w->shape.short_count : 1);
    set_steps(w, w->a_step, axis, cpu ? 1 : runs);
    for (unsigned d = 0; d < l->rank; d++)
        if (d == axis)
            w->shape.run_axis = (unsigned char)add_axis(w, d, runs, cpu ? w->width : 1);
        else
            add_axis(w, d, l->extent[d], 1);
}

static bool is_across(const layout *l, unsigned input, unsigned axis) {
    return l->stride[axis][input] == 1 && llabs(l->stride[0][input]) > 1;
}

unsigned walk_tile_axis(const layout *l) {
    for (unsigned input = 0; l->stride[0][l->first_output] == 1 && input < l->first_output; input++)
        for (unsigned axis = 1; axis < l->rank; axis++)
            if (is_across(l, input, axis))
                return axis;
    return 0;
}

// As square as the operands allow, with no side longer than the block has lanes. But each end of an
// output line that is not aligned costs a partial write, so there the lines are as long as can be.
static void shape_tile(walk *w, const geometry *g, unsigned passes, bool output_aligned) {
    unsigned elements = g->lanes * g->width * passes;
    unsigned side = 1U << __builtin_ctz(elements) / 2;
    unsigned b = output_aligned || w->tile.b_extent <= side ? side : 2 * g->width, a = elements / b;
    while (a > g->width && a / 2 >= w->shape.a_extent && b < g->lanes)
        a /= 2, b *= 2;
    while (b > g->width && b / 2 >= w->tile.b_extent && a < MIN(w->shape.a_extent, g->lanes))
        b /= 2, a *= 2;
    w->tile.a_size = a;
    w->tile.b_size = b;
    w->tile.pitch = b * (g->width + 1) + g->width;
}

// Aligned lines are moved a vector to a lane. Otherwise each lane's run crosses the lines, so that
// neighbouring lanes still touch neighbouring elements.
static tile_phase phase_for(unsigned line, unsigned width, bool aligned) {
    return (tile_phase){(unsigned)__builtin_ctz(aligned ? line / width : line), aligned};
}

// Returns the bytes of shared memory. An input that does not fit is read where it is.
static unsigned plan_tile(walk *w, const geometry *g, const device *d) {
    const layout *l = w->l;
    tile_shape *t = &w->tile;
    unsigned across = walk_tile_axis(l), shared = 0;
    w->shape.a_extent = (unsigned)l->extent[0];
    t->b_extent = (unsigned)l->extent[across];
    // A job with less than a tile for each unit ends sooner as more tiles, each done in one pass.
    bool small = l->count < (int64_t)d->units * g->lanes * g->width * g->passes;
    // A CPU writes a vector anywhere, and far faster than it scatters one, which only a small job
    // bears.
    bool output_aligned =
        is_aligned(w, l->first_output, 0) || (d->target.backend == BACKEND_CPU && !small);
    shape_tile(w, g, small ? 1 : g->passes, output_aligned);
    set_steps(w, w->a_step, 0, 1);
    set_steps(w, w->b_step, across, 1);

    bool inputs_aligned = t->b_extent % w->width == 0; // wide reads take whole vectors only
    for (unsigned i = 0; i < l->first_output; i++) {
        unsigned bytes = roundup(t->a_size / w->width * t->pitch * l->size[i], 16);
        bool staged = is_across(l, i, across) && shared + bytes <= MAX_TILE_BYTES;
        w->staged_at[i] = staged ? (int32_t)shared : -1;
        shared += staged ? bytes : 0;
        inputs_aligned &= !staged || is_aligned(w, i, across);
    }
    t->in = phase_for(t->b_size, w->width, inputs_aligned);
    t->out = phase_for(t->a_size, w->width, output_aligned);

    add_axis(w, 0, howmany(w->shape.a_extent, t->a_size), t->a_size);
    add_axis(w, across, howmany(t->b_extent, t->b_size), t->b_size);
    for (unsigned axis = 1; axis < l->rank; axis++)
        if (axis != across)
            add_axis(w, axis, l->extent[axis], 1);
    return shared;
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
            add_axis(&w, axis, l->extent[axis], 1);
    else if (variant == VARIANT_TILE)
        launch->shared_bytes = plan_tile(&w, g, d);
    else if (variant == VARIANT_ROWS)
        plan_rows(&w);
    else
        plan_strided(&w, d->target.backend == BACKEND_CPU);
    if (w.shape.rank < 2)
        add_axis(&w, 0, 1, 0);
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
