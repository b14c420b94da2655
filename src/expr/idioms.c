#include "expr/idioms.h"

#include "expr/build.h"

// a, if the node is exp(a).
static node *exponent_of(const node *n) {
    return n->op == OP_EXP ? n->args[0] : NULL;
}

// a, if the node is 1 + exp(a) or exp(a) + 1.
static node *exponent_beside_one(const node *n) {
    for (int i = 0; n->op == OP_ADD && i < 2; i++)
        if (node_is_real(n->args[i], 1))
            return exponent_of(n->args[1 - i]);
    return NULL;
}

// -n, with the sign taken off a factor where one carries it, as in -1.702*x.
static node *negated(graph *g, node *n) {
    if (n->op == OP_NEG)
        return n->args[0];
    for (int i = 0; n->op == OP_MUL && i < 2; i++) {
        node *factor = n->args[i], *other = n->args[1 - i];
        if (node_is_real(factor, -1))
            return other;
        if (factor->op == OP_NEG || factor->op == OP_LITERAL) {
            factor = negated(g, factor);
            return i == 0 ? BUILD(g, OP_MUL, factor, other) : BUILD(g, OP_MUL, other, factor);
        }
    }
    return BUILD(g, OP_NEG, n);
}

static node *rewrite_quotient(graph *g, node *numerator, const node *denominator) {
    node *exponent = exponent_beside_one(denominator);
    if (!exponent)
        return NULL;
    if (exponent_of(numerator) == exponent)
        return BUILD(g, OP_SIGMOID, exponent);
    node *sigmoid = BUILD(g, OP_SIGMOID, negated(g, exponent));
    return node_is_real(numerator, 1) ? sigmoid : BUILD(g, OP_MUL, numerator, sigmoid);
}

// a, if the node is a*x or x*a for a literal or scalar a.
static node *fixed_factor_beside(const node *n, const node *x) {
    for (int i = 0; n->op == OP_MUL && i < 2; i++)
        if (n->args[i] == x &&
            (n->args[1 - i]->op == OP_LITERAL || n->args[1 - i]->op == OP_SCALAR))
            return n->args[1 - i];
    return NULL;
}

static node *rewrite_product(graph *g, node *x, const node *gate) {
    if (gate->op == OP_SIGMOID && gate->args[0] == x)
        return BUILD(g, OP_SILU, x);
    node *factor = gate->op == OP_SIGMOID ? fixed_factor_beside(gate->args[0], x) : NULL;
    if (factor)
        return BUILD(g, OP_SWISH, x, factor);
    const node *inner = gate->op == OP_TANH ? gate->args[0] : NULL;
    if (inner && inner->op == OP_SOFTPLUS && inner->args[0] == x && node_is_real(inner->args[1], 1))
        return BUILD(g, OP_MISH, x);
    return NULL;
}

static node *softplus_of(graph *g, node *x) {
    return x ? BUILD(g, OP_SOFTPLUS, x, build_weak_integer(g, 1)) : NULL;
}

node *idiom_rewrite(graph *g, op_id op, node *const *args) {
    switch (op) {
    case OP_DIV:
        return rewrite_quotient(g, args[0], args[1]);
    case OP_MUL: {
        node *product = rewrite_product(g, args[0], args[1]);
        return product ? product : rewrite_product(g, args[1], args[0]);
    }
    case OP_LOG1P:
        return softplus_of(g, exponent_of(args[0]));
    case OP_LOG:
        return softplus_of(g, exponent_beside_one(args[0]));
    case OP_POW:
        if (node_is_real(args[1], 3))
            return BUILD(g, OP_MUL, BUILD(g, OP_MUL, args[0], args[0]), args[0]);
        return node_is_real(args[1], 2) ? BUILD(g, OP_MUL, args[0], args[0]) : NULL;
    default:
        return NULL;
    }
}
