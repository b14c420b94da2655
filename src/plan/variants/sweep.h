// What the variants for kernels with levels share. arguments/sweep_arguments.h explains the words.
#pragma once

#include "plan/variant.h"
#include "templates/sweep_source.h"

// How a row is cut. It follows from the row's length, the stride along it and the kernel alone,
// which is what makes a row's results the same in any batch and in every variant.
typedef struct {
    unsigned team_bits, vectors;
    int64_t chunks;
    unsigned piece_chunks, pieces;
} row_cut;

// Whether the rows of the operands from `first` on are contiguous, and if asked, whole and aligned
// vectors too.
bool sweep_has_packed_rows(const job *j, unsigned first, bool whole);
// Whether a row's elements lie so far apart that those of its neighbours are the nearer ones.
bool sweep_is_strided(const job *j);
row_cut sweep_cut(const job *j);

// How one launch deals rows and pieces to blocks.
typedef struct {
    unsigned row_bits, piece_slots, row_rounds;
    unsigned pieces, piece_chunks;
    int64_t piece_blocks, row_blocks;
    unsigned merged_bits, stash_chunks, stash_at, transit_at, transit_step, shared_bytes;
} dealing;

// How a pass is dealt.
typedef struct {
    int64_t rows;
    bool is_split; // each stage is a launch, and a row's pieces go to many blocks
    dealing early; // the launches before the last, if it is split
    dealing last;
} pass_dealing;

// False if the variant cannot take the pass.
bool sweep_deal(const job *j, const row_cut *cut, const pass_geometry *pass, sweep_kind kind,
                pass_dealing *dealt);
// Whether it can take every pass.
bool sweep_can_deal(const job *j, sweep_kind kind);
// The launch that only writes what is per row.
dealing sweep_deal_rows(const job *j, const row_cut *cut, int64_t rows);

static inline unsigned dealing_lanes(const dealing *d, const row_cut *cut) {
    return d->piece_slots << (d->row_bits + cut->team_bits);
}

// As $k_padded in the kernels.
static inline int64_t sweep_padded(int64_t count) {
    return (count + 31) & -32;
}

// For vectors of `width` elements.
bool sweep_measure(const program *p, const target *t, unsigned width, geometry *g);
jit_status sweep_plan(const job *j, sweep_kind kind, launch_sink *sink);
jit_status sweep_plan_crossed(const job *j, launch_sink *sink);
