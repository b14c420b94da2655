#include "expr/idioms.h"

#include "expr/build.h"

#include <math.h>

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

// log(n), if the node is sigmoid(a) or 1 - sigmoid(a), which reach zero long before it is large.
static node *log_of_sigmoid(graph *g, const node *n) {
    node *tail = NULL;
    if (n->op == OP_SIGMOID)
        tail = softplus_of(g, BUILD(g, OP_NEG, n->args[0]));
    else if (n->op == OP_SUB && node_is_real(n->args[0], 1) && n->args[1]->op == OP_SIGMOID)
        tail = softplus_of(g, n->args[1]->args[0]);
    return tail ? BUILD(g, OP_NEG, tail) : NULL;
}

static node *scaled(graph *g, node *n, double factor) {
    return n ? BUILD(g, OP_MUL, n, build_weak_real(g, factor)) : NULL;
}

static node *rewrite(graph *g, node *shape, jit_dtype type) {
    node *const *args = shape->args;
    if (!type_is_float(type))
        return NULL;
    switch (shape->op) {
    case OP_DIV:
        return rewrite_quotient(g, args[0], args[1]);
    case OP_MUL: {
        node *product = rewrite_product(g, args[0], args[1]);
        return product ? product : rewrite_product(g, args[1], args[0]);
    }
    case OP_LOG1P:
        if (args[0]->op == OP_NEG && args[0]->args[0]->op == OP_SIGMOID)
            return BUILD(g, OP_NEG, softplus_of(g, args[0]->args[0]->args[0]));
        return softplus_of(g, exponent_of(args[0]));
    case OP_LOG:
        return softplus_of(g, exponent_beside_one(args[0])) ?: log_of_sigmoid(g, args[0]);
    case OP_LOG2:
    case OP_LOG10:
        return scaled(g, softplus_of(g, exponent_beside_one(args[0])) ?: log_of_sigmoid(g, args[0]),
                      shape->op == OP_LOG2 ? M_LOG2E : M_LOG10E);
    case OP_POW:
        if (node_is_real(args[1], 3))
            return BUILD(g, OP_MUL, BUILD(g, OP_MUL, args[0], args[0]), args[0]);
        return node_is_real(args[1], 2) ? BUILD(g, OP_MUL, args[0], args[0]) : NULL;
    default:
        return NULL;
    }
}

// Literals that wait for a type, and their typed copies, are not counted against the user's limit.
const graph_rules rules_as_written = {rewrite, (size_t)8 * MAX_WRITTEN_NODES};
