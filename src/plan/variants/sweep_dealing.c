// Dealing rows and pieces to the teams of a grid.
#include "plan/variants/sweep.h"

#include <sys/param.h>

// The fewest rows in a block: a GPU's blocks are whole waves.
static unsigned least_row_bits(const job *j, const row_cut *cut) {
    unsigned bits = bits_to_hold(MIN(j->machine->family->wave, job_tuning(j)->sweep.block_lanes));
    return bits - MIN(bits, cut->team_bits);
}

// Smaller blocks than the largest have more registers to a lane.
static unsigned resident_lanes(const job *j) {
    const tuning *tuned = job_tuning(j);
    return tuned->sweep.resident_lanes * j->geometry->lanes / tuned->largest_block;
}

static unsigned slots_in(const job *j, const row_cut *cut, unsigned lanes) {
    return MAX(MIN(lanes, j->geometry->lanes) >> (cut->team_bits + least_row_bits(j, cut)), 1);
}

// At most `most`, and as few as take the pieces in as many turns.
static unsigned even_slots(unsigned pieces, unsigned most) {
    return howmany(pieces, howmany(pieces, most));
}

// The rest of a block is filled with rows. Sums across rows stay in registers, so then the grid is
// what the device runs at once, or a multiple that keeps each lane's own sum short.
static void deal_rows(const job *j, const row_cut *cut, const pass_geometry *sums, int64_t rows,
                      dealing *d) {
    const tuning *tuned = job_tuning(j);
    unsigned full =
        sums && sums->column_bytes ? tuned->sweep.merged_lanes : tuned->sweep.block_lanes;
    d->row_bits = least_row_bits(j, cut);
    int64_t most = MIN(MIN(full, j->geometry->lanes), INT32_MAX / d->piece_blocks);
    while (2 * dealing_lanes(d, cut) <= most &&
           (rows >> d->row_bits) * d->piece_blocks > j->machine->units)
        d->row_bits++;
    int64_t sets = howmany(rows, (int64_t)1 << d->row_bits), lanes = dealing_lanes(d, cut);
    int64_t block_columns = howmany(j->layout->extent[0] + j->geometry->width, d->piece_blocks);
    int64_t rounds = MAX(tuned->sweep.block_elements / (block_columns << d->row_bits), 1);
    if (sums && (sums->column_bytes || sums->tensor_bytes)) {
        int64_t at_once = MAX(j->machine->units, 1) * MAX(resident_lanes(j) / lanes, 1);
        int64_t blocks = MAX(at_once / d->piece_blocks, 1);
        int64_t times = sums->column_bytes ? howmany(sets, blocks * tuned->sweep.longest_sum) : 1;
        rounds = howmany(sets, blocks * MAX(times, 1));
    }
    // HIP wants fewer than 2^32 lanes in a grid.
    rounds = MAX(rounds, howmany(sets, MAX(INT32_MAX / (lanes * d->piece_blocks), 1)));
    d->row_rounds = (unsigned)MIN(MAX(rounds, 1), UINT32_MAX);
    d->row_blocks = howmany(sets, d->row_rounds);
}

// For a launch in which no block needs a whole row. False if each team cannot have just one piece,
// and `one_each` asks for that.
static bool deal_apart(const job *j, const row_cut *cut, const pass_geometry *sums, int64_t rows,
                       bool one_each, dealing *d) {
    const tuning *tuned = job_tuning(j);
    bool keeps_columns = sums && sums->column_bytes;
    unsigned lanes = keeps_columns                             ? tuned->sweep.column_lanes
                     : j->geometry->group > j->geometry->width ? tuned->sweep.group_lanes
                                                               : tuned->sweep.block_lanes;
    unsigned most = slots_in(j, cut, lanes);
    while (!keeps_columns && most > 1 && rows * d->pieces < (int64_t)most * j->machine->units)
        most /= 2;
    d->piece_slots = even_slots(d->pieces, most);
    int64_t needed = howmany(d->pieces, d->piece_slots),
            limit = INT32_MAX / MAX(lanes, j->machine->family->wave);
    if (!keeps_columns && sums && sums->tensor_bytes)
        limit = MAX(j->machine->units, 1) * MAX(resident_lanes(j) / lanes, 1);
    else if (!keeps_columns && !one_each && tuned->sweep.block_elements)
        limit = howmany(j->layout->extent[0] + 1, tuned->sweep.block_elements);
    d->piece_blocks = MIN(needed, limit);
    deal_rows(j, cut, sums, rows, d);
    return needed <= limit || !(one_each || keeps_columns);
}

// With nothing to reduce along the row, its chunks can be dealt one by one.
static bool deal_chunks(const job *j, const row_cut *cut, const pass_geometry *pass, int64_t rows,
                        bool is_held, dealing *d) {
    int64_t chunks = pass->sweeps_last ? cut->chunks : 1;
    d->piece_chunks = (unsigned)howmany(chunks, INT32_MAX);
    d->pieces = (unsigned)howmany(chunks, d->piece_chunks);
    return deal_apart(j, cut, pass, rows, is_held, d) &&
           (d->piece_chunks == 1 || !(is_held || pass->column_bytes));
}

dealing sweep_deal_rows(const job *j, const row_cut *cut, int64_t rows) {
    dealing d = {.pieces = 1, .piece_chunks = 1};
    deal_apart(j, cut, NULL, rows, false, &d);
    return d;
}

// A row that its block can keep in shared memory is read once, and the cache is likely to have a
// small remainder. This gives how many blocks have room for that in a unit.
static unsigned blocks_for_stash(const job *j, const row_cut *cut, const pass_geometry *pass,
                                 const dealing *d) {
    const tuning *tuned = job_tuning(j);
    int64_t bytes = (cut->chunks * cut->vectors * pass->stash_bytes)
                    << (cut->team_bits + least_row_bits(j, cut));
    int64_t room =
        (int64_t)j->geometry->shared_bytes - (int64_t)resident_lanes(j) * d->transit_step;
    int64_t blocks =
        room / (bytes * tuned->sweep.least_stashed / 100 + tuned->sweep.shared_overhead);
    return (unsigned)MAX(MIN(blocks, resident_lanes(j) / tuned->sweep.block_lanes), 1);
}

// Each block takes whole rows. False if it cannot.
static bool deal_together(const job *j, const row_cut *cut, const pass_geometry *pass, int64_t rows,
                          bool is_held, dealing *d) {
    const tuning *tuned = job_tuning(j);
    unsigned most = slots_in(j, cut, j->geometry->lanes), blocks = 1;
    bool one_each = is_held || pass->column_bytes,
         stashes = !is_held && tuned->sweep.shared_overhead;
    if (one_each && (cut->chunks > most || cut->piece_chunks > 1 ||
                     (is_held && cut->pieces > 1U << cut->team_bits)))
        return false;
    if (!one_each && rows > j->machine->units) {
        blocks = stashes ? blocks_for_stash(j, cut, pass, d) : 1;
        most = slots_in(j, cut, stashes ? resident_lanes(j) / blocks : tuned->sweep.block_lanes);
    }
    d->pieces = cut->pieces;
    d->piece_chunks = cut->piece_chunks;
    d->piece_blocks = 1;
    d->piece_slots = even_slots(d->pieces, most);
    deal_rows(j, cut, pass, rows, d);

    int64_t partials =
        cut->pieces > 1 ? pass->row_bytes * sweep_padded((int64_t)cut->pieces << (d->row_bits + 1))
                        : 0;
    int64_t taken = partials + (int64_t)dealing_lanes(d, cut) * d->transit_step;
    if (taken > j->geometry->shared_bytes)
        return false;
    d->stash_at = d->shared_bytes = (unsigned)partials;
    unsigned chunk_bytes = dealing_lanes(d, cut) * cut->vectors * pass->stash_bytes;
    if (stashes && chunk_bytes) {
        int64_t own = (int64_t)howmany(d->pieces, d->piece_slots) * d->piece_chunks;
        int64_t room =
            j->geometry->shared_bytes / blocks - tuned->sweep.shared_overhead / 2 - taken;
        d->stash_chunks = (unsigned)MIN(MIN(own, UINT8_MAX), MAX(room, 0) / chunk_bytes);
        d->shared_bytes += d->stash_chunks * chunk_bytes;
    }
    return true;
}

// After the stash comes the way out for skewed rows. Once the rows are done, the same memory serves
// to add up their sums per column.
static void finish_shared(const job *j, const row_cut *cut, const pass_geometry *pass, dealing *d) {
    const geometry *g = j->geometry;
    d->transit_at = d->shared_bytes;
    d->shared_bytes += dealing_lanes(d, cut) * d->transit_step;
    size_t merging =
        (size_t)dealing_lanes(d, cut) / 2 * g->lane_vectors * g->width * pass->column_bytes;
    if (d->row_bits && merging <= g->shared_bytes) {
        d->merged_bits = d->row_bits;
        d->shared_bytes = MAX(d->shared_bytes, (unsigned)merging);
    }
}

// Long rows are split among blocks if there are too few to keep every unit busy to the end. That
// costs a launch, and a second reading where a later stage needs the row again.
static bool pays_to_split(const job *j, const row_cut *cut, const pass_geometry *pass,
                          int64_t rows) {
    int64_t sets = howmany(rows, (int64_t)1 << least_row_bits(j, cut));
    return cut->chunks > slots_in(j, cut, j->geometry->lanes) &&
           sets < (int64_t)j->machine->units *
                      job_tuning(j)->sweep.split_below[pass->stash_bytes != 0];
}

static bool deal_pass(const job *j, const row_cut *cut, const pass_geometry *pass, bool is_held,
                      pass_dealing *dealt) {
    const dealing fresh = dealt->last;
    int64_t rows = dealt->rows;
    if (pass->stages <= 1)
        return deal_chunks(j, cut, pass, rows, is_held, &dealt->last);
    if ((is_held || !pays_to_split(j, cut, pass, rows)) &&
        deal_together(j, cut, pass, rows, is_held, &dealt->last))
        return true;
    dealt->is_split = true;
    dealt->early = (dealing){.pieces = cut->pieces, .piece_chunks = cut->piece_chunks};
    dealt->last = fresh;
    return !is_held && deal_apart(j, cut, NULL, rows, false, &dealt->early) &&
           deal_chunks(j, cut, pass, rows, false, &dealt->last);
}

bool sweep_deal(const job *j, const row_cut *cut, const pass_geometry *pass, sweep_kind kind,
                pass_dealing *dealt) {
    *dealt = (pass_dealing){pass->has_rows ? j->layout->rows : 1};
    if (kind.rows == ROWS_SKEWED && !sweep_has_packed_rows(j, j->layout->first_output, true))
        dealt->last.transit_step = cut->vectors * pass->store_bytes;
    if (!deal_pass(j, cut, pass, kind.is_held, dealt))
        return false;
    finish_shared(j, cut, pass, &dealt->last);
    return MAX(dealt->last.row_rounds, dealt->early.row_rounds) == 1 || pass->column_bytes ||
           pass->tensor_bytes || sweep_has_rounds(kind, j->machine->family->backend);
}

bool sweep_can_deal(const job *j, sweep_kind kind) {
    // Short of this size, only a row that is too long to hold stands in the way.
    if (!kind.is_held &&
        j->layout->rows < INT32_MAX / 4 / (j->layout->extent[0] + j->geometry->lanes))
        return true;
    row_cut cut = sweep_cut(j);
    pass_dealing dealt;
    for (unsigned i = 0; i < j->geometry->pass_count; i++)
        if (j->geometry->passes[i].stages &&
            !sweep_deal(j, &cut, &j->geometry->passes[i], kind, &dealt))
            return false;
    return true;
}
