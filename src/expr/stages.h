// A lowered kernel with levels, cut at its reductions. Those across rows cut it into passes, each
// of which reads the rows once. Those along a row cut a pass into stages.
#pragma once

#include "expr/lower.h"

enum { MAX_PASSES = 12, MAX_STAGES = 48, MAX_REDUCTIONS = 256 };

typedef struct {
    bool has_rows;        // or else it takes in only what is per column, as one row
    unsigned stage_count; // zero if it only finishes; the number after the last is the row's end
    // By position:
    uint8_t *stage;   // the stage that computes a reduction or makes a store
    uint64_t *needed; // a bit for each stage that uses the node; zero if the pass does not
    bool *is_carried; // an element's costly value, which later stages keep and do not compute again
} kernel_pass;

typedef struct {
    const lowered *l;
    unsigned count;
    uint8_t *pass; // by position: that of a store or of a reduction across rows
    kernel_pass passes[MAX_PASSES];
} staging;

// Values that cost more than `most_recomputed` instructions are carried. The memory is `l`'s.
jit_status stages_cut(lowered *l, unsigned most_recomputed, staging *s);

// Whether the pass computes this store or reduction, and so needs its operands.
bool pass_computes(const staging *s, unsigned pass, const node *n);
// The bytes of a reduction's partial result.
unsigned reduction_size(const node *n);
