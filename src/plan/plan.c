#include "plan/plan.h"

#include "plan/tile.h"
#include "plan/walk.h"

#include <stdlib.h>

// Kernels count in 32 bits, and HIP wants fewer than 2^32 lanes in a grid. A launch this large
// lasts long enough to hide the next one's start.
static const int64_t max_launch_elements = (int64_t)1 << 30;

// These come from timings on an H100.
enum {
    TABLE_COPY_COST = 32,       // instructions' worth of time to bring one entry into shared memory
    FEWEST_FOR_TABLE = 1 << 19, // below this, the wait for even a small table shows
    // In vectors. Rows that are not whole vectors waste lanes at each end, and where a wide access
    // must be aligned, most of them are read an element at a time anyway.
    SHORTEST_RAGGED_ROW = 4,
    SHORTEST_RAGGED_ROW_IF_STRICT = 128,
    // There they also wait for one operand at a time, which shows in a job of up to this many
    // elements for each lane that the device runs at once.
    SHORT_RAGGED_JOB = 16,
};

bool plan_keeps_table(const placement *p) {
    return p->geometry[VARIANT_TABLE].table_entries > 256 && p->program->scalar_count == 0;
}

// Each unit fills its own table before it saves anything.
int64_t plan_table_threshold(const placement *p) {
    table_costs costs = table_costs_of(p->program, &p->device->target);
    if (!table_can_pay(costs))
        return INT64_MAX;
    int64_t entries = p->geometry[VARIANT_TABLE].table_entries;
    int64_t filling =
        entries * p->device->units * (plan_keeps_table(p) ? TABLE_COPY_COST : costs.maths);
    return MAX(filling / (costs.maths - costs.moving), FEWEST_FOR_TABLE);
}

unsigned plan_shared_limit(const placement *p, variant_id variant) {
    if (variant == VARIANT_TABLE)
        return p->geometry[variant].table_entries * types[p->program->outputs[0].dtype].size;
    return variant == VARIANT_TILE ? MAX_TILE_BYTES : 0;
}

static bool inner_strides_are(const layout *l, int64_t least_for_inputs) {
    for (unsigned i = 0; i < l->operands; i++)
        if (l->stride[0][i] > 1 || l->stride[0][i] < (i < l->first_output ? least_for_inputs : 1))
            return false;
    return true;
}

bool plan_allows(const placement *p, const layout *l, variant_id variant) {
    switch (variant) {
    case VARIANT_TABLE:
        return p->geometry[variant].table_entries && plan_allows(p, l, VARIANT_DENSE);
    case VARIANT_DENSE:
        return l->rank == 1 && inner_strides_are(l, 1);
    case VARIANT_ROWS:
        return inner_strides_are(l, 0);
    case VARIANT_TILE:
        return tile_axis(l) != 0;
    default:
        return true;
    }
}

static bool rows_pay(const placement *p, const layout *l) {
    int64_t row = l->extent[0], width = p->geometry[VARIANT_ROWS].width;
    if (row % width == 0)
        return true;
    if (p->device->target.backend != BACKEND_CUDA)
        return row >= SHORTEST_RAGGED_ROW * width;
    return row >= SHORTEST_RAGGED_ROW_IF_STRICT * width &&
           l->count > SHORT_RAGGED_JOB * p->device->lanes;
}

variant_id plan_variant(const placement *p, const layout *l) {
    if (plan_allows(p, l, VARIANT_DENSE))
        return l->count >= p->table_from ? VARIANT_TABLE : VARIANT_DENSE;
    if (plan_allows(p, l, VARIANT_ROWS))
        return rows_pay(p, l) ? VARIANT_ROWS : VARIANT_STRIDED;
    return tile_pays(l, &p->geometry[VARIANT_TILE], p->device) ? VARIANT_TILE : VARIANT_STRIDED;
}

// Whether the job ends sooner with one element to a lane: see kernels/walk.hip.
static bool is_small(const placement *p, variant_id variant, const layout *l) {
    if (variant == VARIANT_TILE || variant == VARIANT_TABLE)
        return false;
    if (p->device->target.backend == BACKEND_CPU)
        return l->count < p->geometry[variant].width;
    return l->count <= p->device->lanes / (p->geometry[variant].long_gathers ? 2 : 1);
}

// Returns the number of blocks.
static unsigned plan_dense(const placement *p, variant_id variant, const layout *l,
                           dense_shape *shape) {
    const geometry *g = &p->geometry[variant];
    unsigned count = (unsigned)l->count, output = l->first_output;
    unsigned to_aligned = (unsigned)(-(uintptr_t)l->data[output] >> __builtin_ctz(l->size[output]));
    shape->head = MIN(to_aligned & (g->width - 1), count);
    shape->vectors = is_small(p, variant, l) ? 0 : (count - shape->head) / g->width;
    shape->edges = count - shape->vectors * g->width;
    shape->table = p->table;
    if (variant == VARIANT_DENSE)
        return shape->blocks = howmany(shape->vectors + shape->edges, g->lanes);
    // A block pays for its table, so unless that is tiny there is just one block for each unit.
    unsigned rounds = MAX(howmany(shape->vectors, g->lanes * g->passes), 1);
    bool cheap = g->table_entries <= g->lanes;
    return shape->blocks = cheap ? rounds : MIN(rounds, p->device->units);
}

static jit_status launch_once(const placement *p, variant_id variant, const layout *l,
                              const uint64_t *scalars, void *stream) {
    // The pointers and scalars are filled in backwards from the shape, so that the three are
    // adjacent.
    struct {
        uint64_t words[JIT_MAX_TENSORS + JIT_MAX_SCALARS];
        union {
            dense_shape dense;
            walk_arguments walk;
        };
    } arguments;
    size_t scalar_count = p->program->scalar_count;
    uint64_t *words =
        arguments.words + COUNT_OF(arguments.words) - l->operands - MAX(scalar_count, 1);
    for (unsigned i = 0; i < l->operands; i++)
        words[i] = (uintptr_t)l->data[i];
    words[l->operands] = 0;
    for (size_t i = 0; i < scalar_count; i++)
        words[l->operands + i] = scalars[i];

    const geometry *g = &p->geometry[variant];
    device_launch launch = {.function = p->functions[variant],
                            .grid = {1, 1, 1},
                            .block = {g->lanes, 1, 1},
                            .arguments = (void *[]){words},
                            .stream = stream,
                            .overlaps = p->overlaps[variant],
                            .elements = (uint64_t)l->count};
    if (variant_walks(variant)) {
        walk_plan(variant, g, p->device, l, is_small(p, variant, l), &arguments.walk, &launch);
    } else {
        launch.grid[0] = plan_dense(p, variant, l, &arguments.dense);
        launch.shared_bytes = plan_shared_limit(p, variant);
    }
    return p->device->backend->launch(p->device, &launch);
}

// Whether one launch can do it all. If not, `axis` is the one to cut.
static bool fits(variant_id variant, const layout *l, unsigned *axis) {
    if (variant_walks(variant) && !walk_fits(l, axis))
        return false;
    for (unsigned d = 0; d < l->rank; d++)
        *axis = l->extent[d] > l->extent[*axis] ? d : *axis;
    return l->count <= max_launch_elements;
}

jit_status plan_launch(const placement *p, variant_id variant, const layout *l,
                       const uint64_t *scalars, void *stream) {
    unsigned axis = 0;
    if (fits(variant, l, &axis))
        return launch_once(p, variant, l, scalars, stream);
    // Cutting at a round number keeps the second half aligned as the first is.
    int64_t extent = l->extent[axis],
            first = extent / 2 >= 256 ? roundup(extent / 2, 256) : extent / 2;

    layout half = *l;
    half.extent[axis] = first;
    half.count = l->count / extent * first;
    TRY(plan_launch(p, variant, &half, scalars, stream));
    half.extent[axis] = extent - first;
    half.count = l->count - half.count;
    for (unsigned i = 0; i < l->operands; i++)
        half.data[i] += first * l->stride[axis][i] * l->size[i];
    return plan_launch(p, variant, &half, scalars, stream);
}
