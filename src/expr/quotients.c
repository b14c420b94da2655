#include "expr/quotients.h"

#include "expr/read.h"

typedef enum {
    FEEDS_FLOAT = 1,   // some float depends on it, if only through a comparison
    BECOMES_FLOAT = 2, // its value is converted, and no cast was written for that
} float_use;

static bool is_never_negative(const node *n) {
    if (n->op == OP_LITERAL)
        return (int64_t)n->bits >= 0;
    return types[n->op == OP_CONVERT ? n->args[0]->type : n->type].kind == KIND_UNSIGNED;
}

// Whether the op leaves no doubt that its operand is meant to be whole.
static bool wants_whole(const node *n, unsigned operand) {
    const node *q = n->args[operand];
    if (n->op == OP_FLOOR && q->op == OP_DIV)
        return is_never_negative(q->args[0]) && is_never_negative(q->args[1]);
    if (n->op == OP_LOOK_UP || n->op == OP_SCATTER || n->op == OP_CROSS_ENTROPY)
        return operand == 1;
    return n->op == OP_TRUNC || n->op == OP_BITCAST || ops[n->op].domain == TAKES_INTEGERS ||
           op_signature_of(n->op)->parameters[operand].kind == PARAMETER_INT ||
           (n->op == OP_CONVERT && n->bits == CAST_TO_INTEGER);
}

// The uses that a node with these uses passes on to an integer operand.
static unsigned passed_on(const node *n, unsigned operand, unsigned uses) {
    if (wants_whole(n, operand))
        return 0;
    if (type_is_float(n->type))
        uses = FEEDS_FLOAT | BECOMES_FLOAT;
    bool keeps_value = !ops[n->op].gives_truth && n->type != JIT_BOOL && n->op != OP_ARGMAX &&
                       n->op != OP_ARGMIN &&
                       op_signature_of(n->op)->parameters[operand].kind == PARAMETER_VALUE &&
                       !(n->op == OP_CONVERT && n->bits == CAST_TO_FLOAT);
    return keeps_value ? uses : uses & FEEDS_FLOAT;
}

// By node id. Only the nodes that the results need have any.
static const uint8_t *find_uses(draft *k) {
    node_order order = graph_order(&k->g, k->results, k->output_count);
    uint8_t *uses = workspace_alloc(&k->w, k->g.count, 1);
    for (size_t i = 0; i < k->output_count; i++)
        if (type_is_float(k->outputs[i].dtype))
            uses[k->results[i]->id] = FEEDS_FLOAT | BECOMES_FLOAT;
    for (size_t i = order.count; i-- > 0;) {
        const node *n = order.nodes[i];
        for (unsigned a = 0; a < n->arity; a++)
            uses[n->args[a]->id] |= passed_on(n, a, uses[n->id]);
    }
    return uses;
}

// Whether a quotient of literals was truncated somewhere, though a float needs it.
static bool lost_its_fraction(const weak_value *quotient, const uint8_t *uses) {
    bool as_float = quotient->typed[JIT_F32] || quotient->typed[JIT_F64];
    for (jit_dtype type = JIT_F16; quotient->truncated && type_is_valid(type); type++) {
        const node *typed = quotient->typed[type];
        if (typed && !type_is_float(type) && (as_float || uses[typed->id] & FEEDS_FLOAT))
            return true;
    }
    return false;
}

static _Noreturn void refuse(draft *k, const written_quotient *q) {
    k->w.caret = q->place;
    if (q->value->op == OP_POW)
        workspace_fail(&k->w, "a negative power of an integer is 0, and this one becomes a float; "
                              "write f32(a)**-n for the fraction, or (f32)(a**-n) for the integer");
    workspace_fail(&k->w, "this quotient of integers becomes a float, and C truncates it first "
                          "where Python does not; write (f32)a/b or a/255.0 for the fraction, or "
                          "(f32)(a/b) to truncate");
}

static bool mark_fractions(const written_quotient *q, const uint8_t *uses) {
    bool any = false;
    for (; q; q = q->earlier)
        if (q->value->weak && lost_its_fraction(q->value->waiting, uses))
            any = q->value->waiting->is_fraction = true;
    return any;
}

void quotients_settle(draft *k) {
    if (!k->reader.quotients)
        return;
    const uint8_t *uses = find_uses(k);
    if (mark_fractions(k->reader.quotients, uses)) {
        read_kernel(k);
        uses = find_uses(k);
    }
    const written_quotient *first = NULL;
    for (const written_quotient *q = k->reader.quotients; q; q = q->earlier)
        if (q->value->weak ? lost_its_fraction(q->value->waiting, uses)
                           : uses[q->value->id] & BECOMES_FLOAT)
            first = q;
    if (first)
        refuse(k, first);
}
