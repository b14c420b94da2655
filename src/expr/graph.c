#include "expr/graph.h"

#include "base/hash.h"

static slice identity_of(const node *n) {
    return (slice){(const char *)n, offsetof(node, arity)};
}

static node **slot_for(const graph *g, const node *n) {
    for (uint64_t i = hash_bytes(identity_of(n), 0);; i++) {
        node **slot = &g->slots[i & (g->capacity - 1)];
        if (!*slot || slices_equal(identity_of(*slot), identity_of(n)))
            return slot;
    }
}

static void grow(graph *g) {
    const graph old = *g;
    g->capacity = MAX(2 * old.capacity, 64);
    g->slots = workspace_alloc(g->w, g->capacity, sizeof(node *));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *slot_for(g, old.slots[i]) = old.slots[i];
}

// Whether the op makes a truth value of truth values.
static bool keeps_truth(op_id op) {
    return op == OP_SELECT || op == OP_BIT_AND || op == OP_BIT_OR || op == OP_BIT_XOR ||
           op == OP_MIN || op == OP_MAX || op == OP_LARGEST || op == OP_SMALLEST ||
           op == OP_DETACH || ops[op].role == ROLE_CUT || ops[op].role == ROLE_JOIN;
}

static bool is_truth(const node *n) {
    if (n->args[0] && (n->op == OP_CONVERT || n->op == OP_LOOK_UP))
        return n->args[0]->type == JIT_BOOL;
    bool all = keeps_truth(n->op);
    for (unsigned a = n->op == OP_SELECT; a < MAX_ARITY && n->args[a]; a++)
        all &= n->args[a]->is_truth;
    return all || ops[n->op].gives_truth;
}

// An elementwise op varies with whatever its operands do.
static void inherit_extent(node *n) {
    n->level = LEVEL_CONSTANT;
    n->is_short = false;
    for (unsigned a = 0; a < MAX_ARITY && n->args[a]; a++) {
        n->level = level_join(n->level, n->args[a]->level);
        n->is_short |= n->args[a]->is_short && level_has_columns(n->args[a]->level);
    }
}

node *graph_intern(graph *g, node shape) {
    if (shape.args[0] && ops[shape.op].role <= ROLE_TYPED)
        inherit_extent(&shape);
    g->looks_along_rows |= ops[shape.op].role > ROLE_TYPED;
    if (2 * g->count >= g->capacity && g->count < g->rules->node_limit)
        grow(g);
    node **slot = slot_for(g, &shape);
    if (*slot)
        return *slot;
    if (g->count == g->rules->node_limit)
        workspace_fail(g->w, "the kernel grows past the limit of %zu nodes", g->rules->node_limit);
    node *n = *slot = workspace_alloc(g->w, 1, sizeof *n);
    *n = shape;
    n->arity = 0;
    n->id = (uint32_t)g->count++;
    while (n->arity < MAX_ARITY && n->args[n->arity])
        n->arity++;
    n->is_truth = n->type == JIT_I32 && is_truth(n);
    if (n->weak)
        n->waiting = workspace_alloc(g->w, 1, sizeof *n->waiting);
    return n;
}

node *graph_leaf(graph *g, op_id op, jit_dtype type, size_t index) {
    return graph_intern(g, (node){.op = op, .type = type, .bits = index});
}

node *graph_real(graph *g, double value, jit_dtype type) {
    value = value != value ? __builtin_nan("") : type == JIT_F32 ? (float)value : value;
    return graph_intern(g, (node){.op = OP_LITERAL, .type = type, .real = value});
}

node *graph_integer(graph *g, uint64_t value, jit_dtype type) {
    if (types[type].size == 4)
        value = type == JIT_I32 ? (uint64_t)(int32_t)value : (uint32_t)value;
    return graph_intern(g, (node){.op = OP_LITERAL, .type = type, .bits = value});
}

// Chains run thousands of nodes deep, so the stack is not the machine's.
node_order graph_order(const graph *g, node *const *roots, size_t root_count) {
    size_t most = g->count;
    node_order order = {.nodes = workspace_alloc(g->w, most, sizeof(node *)),
                        .position = workspace_alloc(g->w, most, sizeof(uint32_t))};
    node **stack = workspace_alloc(g->w, most, sizeof(node *));
    uint8_t *visits = workspace_alloc(g->w, most, 1);
    for (size_t i = 0; i < root_count; i++) {
        size_t depth = 0;
        if (!visits[roots[i]->id])
            stack[depth++] = roots[i];
        while (depth) {
            node *top = stack[depth - 1];
            unsigned next = visits[top->id]++;
            if (next == top->arity) {
                order.position[top->id] = (uint32_t)order.count;
                order.nodes[order.count++] = stack[--depth];
            } else if (!visits[top->args[next]->id]) {
                stack[depth++] = top->args[next];
            }
        }
    }
    return order;
}
