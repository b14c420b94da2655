// How a job's rows lie in memory, and how each is cut into pieces.
#include "plan/variants/sweep.h"

#include "templates/staged.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

bool sweep_is_strided(const job *j) {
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
    bits = sweep_is_strided(j)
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

bool sweep_has_packed_rows(const job *j, unsigned first, bool whole) {
    const layout *l = j->layout;
    const program *p = j->program;
    uint64_t misfit = (uint64_t)l->extent[0] & (j->geometry->width - 1), gaps = 0;
    for (const operand_view *v = p->views; v < p->views + p->view_count; v++) {
        unsigned i = v->operand, length = view_length(*v, j->geometry->width);
        if (i < first || length == 1 || !level_has_columns(p->forms[i].level) ||
            layout_is_empty(l, i))
            continue;
        uint64_t places = (uintptr_t)l->data[i];
        for (unsigned d = 1; d < l->rank; d++)
            places |= (uint64_t)l->stride[d][i] * l->size[i];
        misfit |= places & (MIN(length * l->size[i], 16) - 1);
        gaps |= (uint64_t)(l->stride[0][i] ^ 1);
    }
    return !gaps && !(whole && misfit);
}
