#include "jit/walk.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)WALK_RANK == (int)MAX_RANK, "each axis of a layout becomes one axis of work");

// The arrays are in the kernel's arguments, and have an item for each operand.
typedef struct {
    const layout *l;
    unsigned width;
    walk_shape shape;
    int64_t *a_step, *b_step, *staged_at, *strides;
} walk;

// Adds an axis of work, each step of which moves `scale` steps along the layout's axis.
static unsigned add_axis(walk *w, unsigned axis, int64_t extent, int64_t scale) {
    unsigned d = w->shape.rank++;
    unsigned shift = extent > 1 ? 32 - (unsigned)__builtin_clz((unsigned)extent - 1) : 0;
    uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)extent;
    w->shape.axes[d] =
        (axis_divisor){.extent = (unsigned)extent,
                       .multiplier = (unsigned)((excess << 32) / (uint64_t)extent + 1),
                       .shift = shift};
    w->shape.items *= (unsigned)extent;
    for (unsigned i = 0; i < w->l->operands; i++)
        w->strides[d * w->l->operands + i] = w->l->stride[axis][i] * scale;
    return d;
}

static void set_steps(const walk *w, int64_t *steps, unsigned axis, int64_t scale) {
    for (unsigned i = 0; i < w->l->operands; i++)
        steps[i] = w->l->stride[axis][i] * scale;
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
    w->shape.a_axis = add_axis(w, 0, howmany(w->shape.a_extent + most_skew, w->width), 0);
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
    w->shape.long_runs = cpu ? extent / w->width : extent % runs;
    w->shape.long_count = cpu ? w->width : extent / runs + 1;
    w->shape.short_count = cpu ? extent % w->width : extent / runs;
    set_steps(w, w->a_step, axis, cpu ? 1 : runs);
    for (unsigned d = 0; d < l->rank; d++)
        if (d == axis)
            w->shape.a_axis = add_axis(w, d, runs, cpu ? w->width : 1);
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

// As square as the operands allow.
static void shape_tile(walk_shape *s, unsigned elements, unsigned width) {
    s->tile_b = 1U << __builtin_ctz(elements) / 2;
    s->tile_a = elements / s->tile_b;
    while (s->tile_a > width && s->tile_a / 2 >= s->a_extent)
        s->tile_a /= 2, s->tile_b *= 2;
    while (s->tile_b > width && s->tile_b / 2 >= s->b_extent && s->tile_a < s->a_extent)
        s->tile_b /= 2, s->tile_a *= 2;
    s->pitch = s->tile_b + width;
}

// Aligned lines are moved a vector to a lane. Otherwise each lane's run crosses the lines, so that
// neighbouring lanes still touch neighbouring elements.
static tile_phase phase_for(unsigned line, unsigned width, bool aligned, bool line_is_a) {
    return (tile_phase){.fast_bits = (unsigned)__builtin_ctz(aligned ? line / width : line),
                        .along_a = aligned == line_is_a};
}

// Returns the bytes of shared memory. An input that does not fit is read where it is.
static unsigned plan_tile(walk *w, unsigned elements) {
    const layout *l = w->l;
    walk_shape *s = &w->shape;
    unsigned across = walk_tile_axis(l), shared = 0;
    s->a_extent = (unsigned)l->extent[0];
    s->b_extent = (unsigned)l->extent[across];
    shape_tile(s, elements, w->width);
    set_steps(w, w->a_step, 0, 1);
    set_steps(w, w->b_step, across, 1);

    bool inputs_aligned = true;
    for (unsigned i = 0; i < l->first_output; i++) {
        unsigned bytes = roundup(s->tile_a * (s->pitch + 1) * l->size[i], 16);
        bool staged = is_across(l, i, across) && shared + bytes <= MAX_TILE_BYTES;
        w->staged_at[i] = staged ? (int64_t)shared : -1;
        shared += staged ? bytes : 0;
        inputs_aligned &= !staged || is_aligned(w, i, across);
    }
    s->in = phase_for(s->tile_b, w->width, inputs_aligned, false);
    s->out = phase_for(s->tile_a, w->width, is_aligned(w, l->first_output, 0), true);

    s->a_axis = add_axis(w, 0, howmany(s->a_extent, s->tile_a), s->tile_a);
    s->b_axis = add_axis(w, across, howmany(s->b_extent, s->tile_b), s->tile_b);
    for (unsigned d = 1; d < l->rank; d++)
        if (d != across)
            add_axis(w, d, l->extent[d], 1);
    return shared;
}

void walk_plan(variant_id variant, const geometry *g, backend_kind backend, const layout *l,
               uint64_t *words, device_launch *launch) {
    int64_t *arrays = (int64_t *)words + sizeof(walk_shape) / sizeof *words;
    size_t n = l->operands;
    walk w = {.l = l,
              .width = g->width,
              .shape = {.items = 1, .b_axis = WALK_RANK},
              .a_step = arrays,
              .b_step = arrays + n,
              .staged_at = arrays + 2 * n,
              .strides = arrays + 3 * n};
    if (variant == VARIANT_TILE)
        launch->shared_bytes = plan_tile(&w, g->lanes * g->width * g->passes);
    else if (variant == VARIANT_ROWS)
        plan_rows(&w);
    else
        plan_strided(&w, backend == BACKEND_CPU);
    launch->grid[0] = variant == VARIANT_TILE ? w.shape.items : howmany(w.shape.items, g->lanes);
    memcpy(words, &w.shape, sizeof w.shape);
}
