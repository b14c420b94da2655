// The typed DAG. Equal nodes are one node, and a node never changes once it is made.
#pragma once

#include "base/map.h"
#include "expr/levels.h"
#include "expr/ops.h"
#include "expr/types.h"
#include "expr/workspace.h"

typedef struct node node;
typedef struct graph graph;
typedef __int128 wide_integer __attribute__((aligned(8)));

typedef struct {
    node *typed[TYPE_COUNT]; // what it has become in each type
    // The rest is known of integers alone: see literals.h.
    wide_integer low, high; // the bounds of its value, if it is `bounded`
    wide_integer reach;     // the largest number that its type must hold
    uint64_t largest_literal;
    bool bounded;
    bool truncated;   // it holds a quotient that is not whole, so floats would give another value
    bool is_fraction; // a quotient that a float needs: see quotients.h
} weak_value;

struct node {
    // These fields identify the node.
    node *args[MAX_ARITY];
    union {
        // An integer literal, sign-extended; an input's or scalar's index; a form_use; the extent
        // that a reduction runs over.
        uint64_t bits;
        double real; // a float literal
    };
    jit_dtype type;
    op_id op;
    level level;
    bool is_short; // its row is the shorter of the kernel's two: see lengths.h
    // Made of literals alone, and waiting for its context to give it a type. Until then `type` is
    // i64 or f64, and only says whether it is fractional.
    bool weak;

    uint8_t arity;
    bool is_truth; // an integer that stands for true or false
    uint32_t id;   // dense, from zero
    union {
        weak_value *waiting; // if weak
        node **items;        // of a tuple, which has `arity` of them
    };
};

// The values that something has.
typedef struct {
    level level;
    bool is_short;
} extent;

static inline uint64_t extent_bits(extent e) {
    return e.level | (uint64_t)e.is_short << 8;
}

static inline extent node_extent(const node *n) {
    return (extent){n->level, n->is_short};
}

// What a reduction runs over. Its operand may be coarser, and is then repeated.
static inline extent node_domain(const node *n) {
    return (extent){(level)n->bits, n->bits >> 8};
}

static inline bool node_reduces(const node *n) {
    return ops[n->op].role == ROLE_REDUCTION;
}

// The level of the values that the node works on.
static inline level node_working_level(const node *n) {
    return node_reduces(n) ? node_domain(n).level : n->level;
}

static inline bool node_reduces_across(const node *n) {
    return node_reduces(n) && !level_has_rows(n->level);
}

static inline bool node_reduces_row(const node *n) {
    return node_reduces(n) && n->level == LEVEL_ROW;
}

// The pass that makes a graph says what becomes of an op as it is added.
typedef struct {
    // The node to use in place of `shape`, or NULL for itself. Its operands share `type`.
    node *(*rewrite)(graph *g, node *shape, jit_dtype type);
    size_t node_limit;
    // The definition of an op that is defined by reductions. NULL where such ops are kept.
    node *(*expand)(graph *g, const node *n);
} graph_rules;

struct graph {
    workspace *w;
    const graph_rules *rules;
    jit_dtype real; // the float compute type: what narrower floats and promoted integers become
    bool for_cpu, narrow; // when lowering: which forms apply
    // When lowering a kernel with levels: log2 of a vector's width, and whether any output is so
    // coarse that a quotient's last bit could show in it.
    unsigned vector_bits;
    bool rounds_coarsely;
    extent reducing;       // within a reduction's definition: its level, and its operand's length
    bool looks_along_rows; // some node is not elementwise
    // Open-addressed, by identity. A map's entries would take more room than the nodes do.
    node **slots;
    size_t count, capacity;
};

enum {
    MAX_WRITTEN_NODES = 8192,
    // After differentiating or lowering. It bounds memory; compilers give up well before it.
    MAX_DERIVED_NODES = 1 << 19,
};

// The node with the identity of `shape`, made if it is new. No rule is applied: see build.h.
node *graph_intern(graph *g, node shape);
node *graph_leaf(graph *g, op_id op, jit_dtype type, size_t index);
node *graph_real(graph *g, double value, jit_dtype type);
node *graph_integer(graph *g, uint64_t value, jit_dtype type);

typedef struct {
    node **nodes;
    size_t count;
    uint32_t *position; // in `nodes`, by node id
} node_order;

// The nodes that the roots need, operands first. The order depends on the DAG alone, not on the
// order in which it was made.
node_order graph_order(const graph *g, node *const *roots, size_t root_count);

static inline bool node_is_real(const node *n, double value) {
    return n->op == OP_LITERAL && type_is_float(n->type) && n->real == value;
}
