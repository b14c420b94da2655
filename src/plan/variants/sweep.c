// The launches of a kernel with levels, and their scratch memory.
#include "plan/variants/sweep.h"

#include "templates/arguments/sweep_arguments.h"
#include "templates/staged.h"

#include <sys/param.h>

typedef SWEEP_ARGUMENTS(JIT_MAX_TENSORS) sweep_arguments;
typedef LEADING_ARGUMENTS(JIT_MAX_TENSORS) leading_arguments;

_Static_assert((int)LEADING_RANK + 1 == (int)MAX_RANK, "all but one of a layout's axes count rows");

typedef struct {
    const job *j;
    launch_sink *sink;
    row_cut cut;
    pass_dealing dealt[GEOMETRY_PASSES];
    char *scratch; // the results come first, and the passes take turns with the rest
    size_t results_size;
    planned_launch launch;
    sweep_arguments *shape;
    leading_arguments *leading;
} planning;

static long_divisor divisor_of(int64_t extent) {
    if (extent <= 1)
        return (long_divisor){(uint64_t)extent};
    unsigned shift = bits_to_hold(extent);
    unsigned __int128 excess = ((uint64_t)1 << shift) - (uint64_t)extent;
    return (long_divisor){(uint64_t)extent, (uint64_t)((excess << 64) / (uint64_t)extent) + 1,
                          shift};
}

// What is the same for every launch of the job.
static void start(planning *x) {
    const layout *l = x->j->layout;
    launch_start(&x->launch, x->j);
    sweep_arguments *shape = x->shape = LAUNCH_PART(&x->launch, sweep_arguments, l->operands);
    leading_arguments *leading = x->leading =
        LAUNCH_PART(&x->launch, leading_arguments, l->operands);
    shape->columns = l->extent[0];
    shape->vectors = (unsigned char)x->cut.vectors;
    shape->partials = x->cut.pieces;
    shape->gatherers = 1U << MIN(bits_to_hold(x->cut.pieces), x->cut.team_bits);
    shape->results = x->scratch;
    leading->all_rows = l->rows;
    for (unsigned d = 1; d + 1 < l->rank; d++)
        leading->divisors[d - 1] = divisor_of(l->extent[d]);
    for (unsigned i = 0; i < l->operands; i++) {
        shape->operands[i].column_step = l->stride[0][i] * l->size[i];
        shape->operands[i].row_step =
            l->stride[x->j->program->forms[i].is_table ? 1 : l->rank - 1][i] * l->size[i];
        leading->operands[i].count = l->own_extent[1][i];
        for (unsigned d = 1; d + 1 < l->rank; d++)
            leading->operands[i].steps[d - 1] = l->stride[d][i] * l->size[i];
    }
}

// The partial results that a pass leaves in scratch memory: how many, and where each kind starts.
typedef struct {
    int64_t of_columns, of_tensor;
    size_t columns_at, tensor_at, size;
} partials;

static partials partials_of(const planning *x, unsigned number) {
    const pass_geometry *pass = &x->j->geometry->passes[number];
    const pass_dealing *dealt = &x->dealt[number];
    const dealing *d = &dealt->last;
    if (!pass->stages)
        return (partials){0};
    unsigned shared_bits =
        MIN(x->cut.team_bits + d->row_bits, (unsigned)__builtin_ctz(x->j->machine->family->wave));
    partials p = {d->row_blocks << (d->row_bits - d->merged_bits),
                  d->row_blocks * d->piece_blocks * (dealing_lanes(d, &x->cut) >> shared_bits)};
    if (dealt->is_split)
        p.columns_at = pass->row_bytes * (size_t)sweep_padded(dealt->rows * x->cut.pieces);
    p.tensor_at = p.columns_at + pass->column_bytes *
                                     (size_t)(p.of_columns * sweep_padded(x->j->layout->extent[0]));
    p.size = p.tensor_at + pass->tensor_bytes * (size_t)sweep_padded(p.of_tensor);
    return p;
}

static jit_status sweep(planning *x, unsigned number, const dealing *d, unsigned first_stage,
                        unsigned last_stage, unsigned writes) {
    sweep_arguments *shape = x->shape;
    shape->team_bits = (unsigned char)x->cut.team_bits;
    shape->row_bits = (unsigned char)d->row_bits;
    shape->first_stage = (unsigned char)first_stage;
    shape->last_stage = (unsigned char)last_stage;
    shape->writes = (unsigned char)writes;
    shape->stash_chunks = (unsigned char)d->stash_chunks;
    shape->stash_at = d->stash_at;
    shape->transit_at = d->transit_at;
    shape->transit_step = d->transit_step;
    shape->merged_bits = d->merged_bits;
    shape->piece_slots = d->piece_slots;
    shape->row_rounds = d->row_rounds;
    shape->pieces = d->pieces;
    shape->piece_chunks = d->piece_chunks;
    shape->piece_blocks = divisor_of(d->piece_blocks);
    x->launch.function = 2 * number;
    x->launch.lanes = shape->lanes = dealing_lanes(d, &x->cut);
    x->launch.blocks = (unsigned)(d->row_blocks * d->piece_blocks);
    x->launch.shared_bytes = d->shared_bytes;
    x->launch.elements = (uint64_t)(shape->rows * (writes & WRITES_FINE ? shape->columns + 1 : 1));
    return x->sink->take(x->sink, &x->launch);
}

static bool is_in_place(const job *j, level of) {
    const layout *l = j->layout;
    for (unsigned output = l->first_output; output < l->operands; output++)
        for (unsigned input = 0; j->program->forms[output].level == of && input < l->first_output;
             input++)
            if (l->data[input] == l->data[output])
                return true;
    return false;
}

static jit_status sweep_pass(planning *x, unsigned number) {
    const pass_geometry *pass = &x->j->geometry->passes[number];
    const pass_dealing *dealt = &x->dealt[number];
    unsigned last = pass->stages - 1, first = dealt->is_split ? last : 0;
    x->shape->rows = dealt->rows;
    x->shape->rank = (unsigned char)(pass->has_rows ? x->j->layout->rank - 1 : 1);
    x->shape->row_scratch = dealt->is_split ? x->scratch + x->results_size : NULL;
    for (unsigned stage = 0; stage < first; stage++)
        TRY(sweep(x, number, &dealt->early, stage, stage, WRITES_FINE));
    // A reduction along the row has every lane that reads the row's inputs wait for the others.
    if (first < last || !is_in_place(x->j, LEVEL_ROW))
        return sweep(x, number, &dealt->last, first, last, WRITES_FINE | WRITES_COARSE);
    TRY(sweep(x, number, &dealt->last, first, last, WRITES_FINE));
    dealing by_rows = sweep_deal_rows(x->j, &x->cut, dealt->rows);
    return sweep(x, number, &by_rows, first, last, WRITES_COARSE);
}

// A block takes a few columns, and shares their partial results among the rest of its lanes.
static jit_status finish_pass(planning *x, unsigned number, const partials *p) {
    const job *j = x->j;
    const tuning *tuned = job_tuning(j);
    const pass_geometry *pass = &j->geometry->passes[number];
    int64_t columns = pass->finishes_columns ? j->layout->extent[0] : 0;
    int64_t most =
        MAX(pass->column_bytes ? p->of_columns * tuned->sweep.finish_columns : tuned->block_lanes,
            pass->tensor_bytes ? p->of_tensor : 0);
    unsigned lanes = j->geometry->lanes, bytes = pass->column_bytes + pass->tensor_bytes, bits = 0;
    while (lanes > 1 && (lanes * bytes > j->geometry->shared_bytes ||
                         lanes / 2 >= MAX(most, j->machine->family->wave)))
        lanes /= 2;
    unsigned widest = pass->column_bytes ? tuned->sweep.finish_columns : lanes;
    unsigned narrowest = tuned->sweep.narrowest_finish;
    while (narrowest > 1 && p->of_columns * narrowest > (int64_t)lanes * tuned->sweep.finish_each)
        narrowest /= 2;
    while (2U << bits <= MIN(widest, lanes) && 1 << bits < columns &&
           (2U << bits <= narrowest || columns >> bits >= j->machine->units))
        bits++;
    int64_t blocks = MIN(howmany(columns, 1 << bits),
                         MAX(j->machine->units, 1) * (int64_t)tuned->sweep.finish_blocks);
    x->shape->team_bits = (unsigned char)bits;
    x->shape->piece_blocks.extent = x->launch.blocks = (unsigned)MAX(blocks, 1);
    x->launch.lanes = x->shape->lanes = lanes;
    x->launch.function = 2 * number + 1;
    x->launch.shared_bytes = lanes * bytes;
    x->launch.elements = (uint64_t)(columns * (p->of_columns + 1));

    bool apart = pass->finishes_columns && pass->finishes_tensor && is_in_place(j, LEVEL_TENSOR);
    x->shape->writes = apart ? WRITES_FINE : WRITES_FINE | WRITES_COARSE;
    TRY(x->sink->take(x->sink, &x->launch));
    x->shape->writes = WRITES_COARSE;
    x->launch.blocks = 1;
    return apart ? x->sink->take(x->sink, &x->launch) : JIT_OK;
}

static jit_status plan_pass(planning *x, unsigned number) {
    const pass_geometry *pass = &x->j->geometry->passes[number];
    partials p = partials_of(x, number);
    x->shape->column_partials = (unsigned)p.of_columns;
    x->shape->tensor_partials = (unsigned)p.of_tensor;
    x->shape->column_scratch = x->scratch ? x->scratch + x->results_size + p.columns_at : NULL;
    x->shape->tensor_scratch = x->scratch ? x->scratch + x->results_size + p.tensor_at : NULL;
    if (pass->stages && x->dealt[number].rows)
        TRY(sweep_pass(x, number));
    return pass->finishes_columns || pass->finishes_tensor ? finish_pass(x, number, &p) : JIT_OK;
}

jit_status sweep_plan(const job *j, sweep_kind kind, launch_sink *sink) {
    const geometry *g = j->geometry;
    planning x; // too large to clear on every launch
    x.j = j;
    x.sink = sink;
    const row_cut cut = sweep_cut(j);
    x.cut = cut;
    x.scratch = NULL;
    x.results_size =
        g->pass_count > 1
            ? TENSOR_RESULTS_SIZE + g->result_bytes * (size_t)sweep_padded(j->layout->extent[0])
            : 0;
    size_t most = 0;
    for (unsigned i = 0; i < g->pass_count; i++) {
        if (g->passes[i].stages && !sweep_deal(j, &cut, &g->passes[i], kind, &x.dealt[i]))
            return fail(JIT_ERROR_ARGUMENT, "the rows are too long for the sums per column of %s",
                        j->program->name);
        most = MAX(most, partials_of(&x, i).size);
    }
    if (x.results_size + most)
        TRY(sink->scratch(sink, x.results_size + most, &x.scratch));
    start(&x);
    for (unsigned i = 0; i < g->pass_count; i++)
        TRY(plan_pass(&x, i));
    return JIT_OK;
}

// A lane's rows are `apart` on the rows' fastest axis, whose divisor counts lanes instead, and
// `piece_blocks` has the true extent. A launch has `pieces` lanes, after the `rows` of earlier
// ones.
jit_status sweep_plan_crossed(const job *j, launch_sink *sink) {
    const layout *l = j->layout;
    const geometry *g = j->geometry;
    if (!l->rows)
        return JIT_OK;
    planning x;
    x.j = j;
    x.cut = (row_cut){0};
    x.scratch = NULL;
    start(&x);
    bool is_near = l->extent[1] <= INT32_MAX / 2;
    for (unsigned i = 0; i < l->operands; i++) {
        long long step = x.leading->operands[i].steps[0] = l->stride[1][i] * l->size[i];
        is_near &= step == (int32_t)step;
    }
    // Past 32 bits, each lane has one row.
    int64_t apart = is_near ? howmany(l->extent[1], g->lane_vectors) : l->extent[1];
    x.shape->rows_apart = is_near ? (int)apart : 1;
    x.leading->divisors[0] = divisor_of(apart);
    x.shape->piece_blocks.extent = (uint64_t)l->extent[1];
    x.shape->rank = (unsigned char)(l->rank - 1);
    x.shape->writes = WRITES_FINE | WRITES_COARSE;
    x.launch.function = 0;
    const int64_t items = l->rows / l->extent[1] * apart;
    for (x.shape->rows = 0; x.shape->rows < items; x.shape->rows += x.shape->pieces) {
        x.shape->pieces = (unsigned)MIN(items - x.shape->rows, INT32_MAX);
        x.launch.blocks = howmany(x.shape->pieces, g->lanes);
        x.launch.elements = (uint64_t)x.shape->pieces * g->lane_vectors * (uint64_t)l->extent[0];
        TRY(sink->take(sink, &x.launch));
    }
    return JIT_OK;
}
