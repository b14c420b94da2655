#include "expr/fold.h"

#include "expr/build.h"

#include <math.h>
#include <stdlib.h>

static node *truth(graph *g, bool value) {
    return graph_integer(g, value, JIT_I32);
}

static bool is_literal(const node *n) {
    return n->op == OP_LITERAL;
}

static bool is_real_literal(const node *n) {
    return is_literal(n) && type_is_float(n->type);
}

// Every f8 value is an f16 value too.
static bool is_half(const node *n) {
    for (int depth = 0; depth < 2 && (n->op == OP_NEG || n->op == OP_ABS); depth++)
        n = n->args[0];
    jit_dtype from = n->op == OP_CONVERT ? n->args[0]->type : n->type;
    return from == JIT_F16 || types[from].size == 1;
}

// For f32 these round twice, which f64's spare bits make harmless.
static node *fold_reals(graph *g, op_id op, double a, double b, jit_dtype type) {
    // clang-format off
    switch (op) {
    case OP_ADD:   return graph_real(g, a + b, type);
    case OP_SUB:   return graph_real(g, a - b, type);
    case OP_MUL:   return graph_real(g, a * b, type);
    case OP_DIV:   return graph_real(g, a / b, type);
    case OP_ABS:   return graph_real(g, fabs(a), type);
    case OP_TRUNC: return graph_real(g, trunc(a), type);
    case OP_POW:   return trunc(a) == a && trunc(b) == b ? graph_real(g, pow(a, b), type) : NULL;
    case OP_LT:    return truth(g, a < b);
    case OP_LE:    return truth(g, a <= b);
    case OP_GT:    return truth(g, a > b);
    case OP_GE:    return truth(g, a >= b);
    case OP_EQ:    return truth(g, a == b);
    case OP_NE:    return truth(g, a != b);
    default:       return NULL;
    }
    // clang-format on
}

static bool is_zero_or_one(const node *n) {
    return n->op >= OP_LT && n->op <= OP_NOT;
}

// && and ||, where `decider` is the truth that settles the result alone.
static node *fold_logic(graph *g, node *const *args, bool decider) {
    for (int i = 0; i < 2; i++) {
        node *other = args[1 - i];
        if (!is_literal(args[i]))
            continue;
        if ((args[i]->bits != 0) == decider)
            return truth(g, decider);
        if (is_literal(other))
            return truth(g, other->bits != 0);
        if (is_zero_or_one(other))
            return other;
    }
    return NULL;
}

static node *fold_quotient(graph *g, node *a, node *b, bool lowering) {
    if (!is_real_literal(b) || !(fabs(b->real) >= 0x1p-101 && fabs(b->real) < 0x1p100))
        return NULL;
    int exponent = 0;
    if (fabs(frexp(b->real, &exponent)) == 0.5)
        return BUILD(g, OP_MUL, a, graph_real(g, 1 / b->real, b->type));
    if (lowering && is_half(a) && abs(exponent) <= 60)
        return BUILD(g, OP_TAME_QUOTIENT, a, b, graph_real(g, 1 / b->real, b->type));
    return NULL;
}

node *fold(graph *g, op_id op, node *const *args, bool lowering) {
    node *a = args[0], *b = op_signature_of(op)->arity > 1 ? args[1] : a;
    node *known = is_real_literal(a) && is_real_literal(b)
                      ? fold_reals(g, op, a->real, b->real, a->type)
                      : NULL;
    if (known)
        return known;
    // clang-format off
    switch (op) {
    case OP_IS_LITERAL: return truth(g, is_literal(a));
    case OP_IS_HALF:    return truth(g, is_half(a));
    case OP_SELECT:     return is_literal(a) ? args[a->bits ? 1 : 2] : NULL;
    case OP_NOT:        return is_literal(a) ? truth(g, !a->bits) : NULL;
    case OP_AND:        return fold_logic(g, args, false);
    case OP_OR:         return fold_logic(g, args, true);
    case OP_MUL:        return node_is_real(a, 1) ? b : node_is_real(b, 1) ? a : NULL;
    case OP_DIV:        return fold_quotient(g, a, b, lowering);
    case OP_SUB:        return is_real_literal(b) && b->bits == 0 ? a : NULL;
    case OP_ABS:        return a->op == OP_ABS ? a : NULL;
    case OP_LT:         return a->op == OP_ABS && node_is_real(b, 0) ? truth(g, false) : NULL;
    default:            return NULL;
    }
    // clang-format on
}
