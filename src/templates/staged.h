// A kernel with levels, lowered and cut for one vector width, and what its lanes load.
#pragma once

#include "base/target.h"
#include "expr/stages.h"

// A vector that a pass loads or stores: a view, or the columns' results of an earlier pass.
typedef struct {
    const node *n;       // the first that reads or writes it
    operand_view view;   // zero for results
    const node *address; // of a table's row, or NULL
    unsigned length, bytes;
    uint64_t stages; // that use it
} staged_vector;

typedef struct {
    const program *program;
    unsigned width;
    lowered l;
    staging s;
} staged_kernel;

// The elements in a lane's vector. It follows from the signature and the groups.
unsigned staged_width(const program *p, const target *t);
// The kernel must be freed, after a failure too.
jit_status staged_prepare(const program *p, const target *t, unsigned width, bool carries,
                          staged_kernel *k);
void staged_free(staged_kernel *k);

enum { MAX_STAGED_VECTORS = MAX_VIEWS + MAX_REDUCTIONS };

// Lists the pass's vectors, and gives their count. Past the limit, it is one more.
size_t staged_vectors(const staged_kernel *k, unsigned pass, staged_vector *vectors);
// The vector that this node reads or writes.
const staged_vector *staged_vector_of(const staged_vector *vectors, size_t count, const node *n);

static inline unsigned view_length(operand_view v, unsigned width) {
    return (width << v.up_bits >> v.down_bits) ?: 1;
}

// Whether it comes from the operands' own rows, and not from something that many rows share.
static inline bool vector_streams(const staged_vector *v) {
    return v->n->op == OP_VIEW && level_has_rows(v->n->level) && !v->address;
}

static inline bool vector_is_stashed(const staged_vector *v) {
    return vector_streams(v) && v->stages & (v->stages - 1);
}

// In a record of the pass's partial results at this level, where that of the reduction at position
// `end` starts. Past the last node, the record's size.
unsigned staged_bytes(const staged_kernel *k, unsigned pass, level of, size_t end);
// Where a reduction across rows keeps its result, in scratch memory: in bytes if it is per tensor,
// and otherwise in bytes for each column, after TENSOR_RESULTS_SIZE. Past the last node, the total.
unsigned staged_result_offset(const staged_kernel *k, level of, size_t position);
enum { TENSOR_RESULTS_SIZE = 8 * MAX_REDUCTIONS };
// Whether the pass has work for a launch after its sweep.
bool staged_finishes(const staged_kernel *k, unsigned pass, level of);
