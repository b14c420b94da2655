// Cutting a row into pieces, and dealing rows and pieces to the teams of a grid.
#include "plan/variants/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

// Where a row's elements lie far apart, its neighbours are the nearer ones.
static bool is_strided(const job *j) {
    const layout *l = j->layout;
    for (unsigned i = 0; i < l->first_output; i++)
        if (j->program->forms[i].level == LEVEL_ELEMENT &&
            llabs(l->stride[0][i]) >= job_tuning(j)->sweep.far_stride)
            return true;
    return false;
}

// Where a row takes a few teams, narrower ones may fit it better. Each lane has a fixed cost.
static unsigned best_fit(const job *j, int64_t vectors, unsigned widest) {
    int64_t lanes = howmany(vectors, j->geometry->lane_vectors);
    unsigned best = widest;
    if (lanes <= 1 << widest)
        return best;
    for (int bits = (int)widest - 1; bits >= 0 && lanes <= 1 << 2 * bits; bits--)
        if (100 * roundup(lanes, 1 << bits) <=
            job_tuning(j)->sweep.better_fit * roundup(lanes, 1 << best))
            best = (unsigned)bits;
    return best;
}

// A team is as small as holds the row, but wide enough for its loads to fill sectors. With a team
// of one, neighbouring lanes take neighbouring rows. Pieces grow with the root of the row, so that
// gathering their results costs a team about as much as a fixed share of its own piece.
row_cut sweep_cut(const job *j) {
    const geometry *g = j->geometry;
    const tuning *tuned = job_tuning(j);
    int64_t vectors = howmany(j->layout->extent[0], g->width);
    unsigned bits = MAX(bits_to_hold(howmany(vectors, g->lane_vectors)),
                        bits_to_hold(MIN(vectors, tuned->sweep.narrowest_team)));
    bits = is_strided(j)
               ? 0
               : MIN(bits, bits_to_hold(MIN(j->machine->family->wave, tuned->sweep.widest_team)));
    row_cut cut = {.team_bits = MAX(best_fit(j, vectors, bits), bits_to_hold(g->group / g->width))};
    int64_t turns = MAX(howmany(vectors, (int64_t)1 << cut.team_bits), 1);
    cut.vectors = (unsigned)howmany(turns, howmany(turns, g->lane_vectors));
    cut.chunks = howmany(turns, cut.vectors);
    int64_t free_pieces = (int64_t)tuned->sweep.gathered_each << cut.team_bits;
    cut.piece_chunks = cut.chunks <= free_pieces
                           ? 1
                           : (unsigned)ceil(sqrt((double)cut.chunks / (double)free_pieces));
    cut.pieces = (unsigned)howmany(cut.chunks, cut.piece_chunks);
    return cut;
}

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
    d->row_bits = least_row_bits(j, cut);
    while (2 * dealing_lanes(d, cut) <= MIN(tuned->sweep.block_lanes, j->geometry->lanes) &&
           rows >> d->row_bits > j->machine->units)
        d->row_bits++;
    int64_t sets = howmany(rows, (int64_t)1 << d->row_bits), lanes = dealing_lanes(d, cut);
    int64_t block_columns = howmany(j->layout->extent[0] + j->geometry->width, d->piece_blocks);
    int64_t rounds = MAX(tuned->sweep.block_elements / (block_columns << d->row_bits), 1);
    if (sums && (sums->column_bytes || sums->tensor_bytes)) {
        // Past what keeps the memory busy, more blocks only leave more partial sums.
        int64_t resident = resident_lanes(j);
        if (sums->column_bytes && sums->stages == 1)
            resident = MIN(resident,
                           tuned->sweep.streamed_bytes / MAX(cut->vectors * sums->load_bytes, 1));
        int64_t at_once = MAX(j->machine->units, 1) * MAX(resident / lanes, 1);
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
            limit = INT32_MAX / MAX(MAX(lanes, j->machine->family->wave), 1);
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

// A row that its block can keep in shared memory is read once. As many blocks as have room for that
// share a unit, and its lanes.
static unsigned lanes_for_stash(const job *j, const row_cut *cut, const pass_geometry *pass) {
    const tuning *tuned = job_tuning(j);
    int64_t bytes = (cut->chunks * cut->vectors * pass->stash_bytes)
                    << (cut->team_bits + least_row_bits(j, cut));
    int64_t blocks = MAX(j->geometry->shared_bytes / (bytes + tuned->sweep.shared_overhead), 1);
    return (unsigned)MAX(resident_lanes(j) / blocks, tuned->sweep.block_lanes);
}

// Each block takes whole rows. False if it cannot.
static bool deal_together(const job *j, const row_cut *cut, const pass_geometry *pass, int64_t rows,
                          bool is_held, dealing *d) {
    const tuning *tuned = job_tuning(j);
    unsigned most = slots_in(j, cut, j->geometry->lanes);
    bool one_each = is_held || pass->column_bytes,
         stashes = !is_held && tuned->sweep.shared_overhead;
    if (one_each && (cut->chunks > most || cut->piece_chunks > 1 ||
                     (is_held && cut->pieces > 1U << cut->team_bits)))
        return false;
    if (!one_each && rows > j->machine->units)
        most = slots_in(j, cut, stashes ? lanes_for_stash(j, cut, pass) : tuned->sweep.block_lanes);
    *d = (dealing){.pieces = cut->pieces, .piece_chunks = cut->piece_chunks, .piece_blocks = 1};
    d->piece_slots = even_slots(d->pieces, most);
    deal_rows(j, cut, pass, rows, d);

    int64_t partials =
        cut->pieces > 1 ? pass->row_bytes * sweep_padded((int64_t)cut->pieces << (d->row_bits + 1))
                        : 0;
    if (partials > j->geometry->shared_bytes)
        return false;
    d->stash_at = d->shared_bytes = (unsigned)partials;
    unsigned chunk_bytes = dealing_lanes(d, cut) * cut->vectors * pass->stash_bytes;
    if (stashes && chunk_bytes) {
        int64_t own = (int64_t)howmany(d->pieces, d->piece_slots) * d->piece_chunks;
        d->stash_chunks = (unsigned)MIN(MIN(own, UINT8_MAX),
                                        (j->geometry->shared_bytes - partials) / chunk_bytes);
        d->shared_bytes += d->stash_chunks * chunk_bytes;
    }
    return true;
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

bool sweep_deal(const job *j, const row_cut *cut, const pass_geometry *pass, bool is_held,
                pass_dealing *dealt) {
    int64_t rows = pass->has_rows ? j->layout->rows : 1;
    *dealt = (pass_dealing){rows};
    if (pass->stages <= 1)
        return deal_chunks(j, cut, pass, rows, is_held, &dealt->last);
    if ((is_held || !pays_to_split(j, cut, pass, rows)) &&
        deal_together(j, cut, pass, rows, is_held, &dealt->last))
        return true;
    dealt->is_split = true;
    dealt->early = (dealing){.pieces = cut->pieces, .piece_chunks = cut->piece_chunks};
    dealt->last = (dealing){0};
    return !is_held && deal_apart(j, cut, NULL, rows, false, &dealt->early) &&
           deal_chunks(j, cut, pass, rows, false, &dealt->last);
}
