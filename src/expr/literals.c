#include "expr/literals.h"

// Values are followed this far, which leaves room for a sum of two.
static const wide_integer TOO_LARGE = (wide_integer)1 << 125;

bool literal_may_wrap(op_id op) {
    return op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_NEG || op == OP_FMA ||
           op == OP_LINEAR || op == OP_SELECT || (op >= OP_BIT_AND && op <= OP_SHL);
}

static wide_integer product(wide_integer a, wide_integer b) {
    double rough = (double)a * (double)b;
    return rough >= (double)TOO_LARGE || -rough >= (double)TOO_LARGE ? TOO_LARGE : a * b;
}

static wide_integer power(wide_integer base, wide_integer exponent) {
    wide_integer result = 1;
    for (; exponent > 0; exponent /= 2, base = product(base, base))
        result = exponent % 2 ? product(result, base) : result;
    return result;
}

static bool evaluate(op_id op, wide_integer a, wide_integer b, wide_integer *result) {
    // clang-format off
    switch (op) {
    case OP_NEG:     *result = -a; break;
    case OP_ADD:     *result = a + b; break;
    case OP_SUB:     *result = a - b; break;
    case OP_MUL:     *result = product(a, b); break;
    case OP_DIV:     *result = b ? a / b : 0; break;
    case OP_MOD:     *result = b ? a % b : 0; break;
    case OP_POW:     *result = power(a, b); break;
    case OP_SHL:     *result = b < 0 ? 0 : product(a, power(2, b)); break;
    case OP_SHR:     *result = a >> (b < 0 || b > 126 ? 126 : b); break;
    case OP_BIT_AND: *result = a & b; break;
    case OP_BIT_OR:  *result = a | b; break;
    case OP_BIT_XOR: *result = a ^ b; break;
    case OP_BIT_NOT: *result = ~a; break;
    case OP_ABS:     *result = a < 0 ? -a : a; break;
    case OP_MIN:     *result = MIN(a, b); break;
    case OP_MAX:     *result = MAX(a, b); break;
    default:         return false;
    }
    // clang-format on
    return true;
}

// Whether the op's least and greatest values are among those at its operands' bounds.
static bool peaks_at_bounds(op_id op, const weak_value *a) {
    return op == OP_NEG || op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_MIN ||
           op == OP_MAX || op == OP_SHL || (op == OP_POW && a->low >= 0);
}

static bool find_bounds(const node *n, node *const *operands, weak_value *v) {
    bool choice = n->op == OP_SELECT;
    const node *first = operands[choice], *last = operands[n->arity - 1];
    if (!literal_is_bounded(first) || !literal_is_bounded(last))
        return false;
    const weak_value *a = first->waiting, *b = last->waiting;
    if (choice) {
        v->low = MIN(a->low, b->low);
        v->high = MAX(a->high, b->high);
        return true;
    }
    int corners = literal_is_known(first) && literal_is_known(last) ? 1 : 4;
    if (corners > 1 && !peaks_at_bounds(n->op, a))
        return false;
    for (int i = 0; i < corners; i++) {
        wide_integer value = 0;
        if (!evaluate(n->op, i & 1 ? a->high : a->low, i & 2 ? b->high : b->low, &value))
            return false;
        v->low = i ? MIN(v->low, value) : value;
        v->high = i ? MAX(v->high, value) : value;
    }
    return true;
}

static bool is_whole(node *const *operands) {
    return literal_is_known(operands[0]) && literal_is_known(operands[1]) &&
           operands[1]->waiting->low && operands[0]->waiting->low % operands[1]->waiting->low == 0;
}

void literal_note(node *weak, node *const *operands) {
    weak_value *v = weak->waiting;
    if (weak->op == OP_LITERAL) {
        v->low = v->high = v->reach = v->largest_literal = weak->bits;
        v->bounded = true;
        return;
    }
    v->bounded = find_bounds(weak, operands, v);
    v->truncated = weak->op == OP_DIV && !is_whole(operands);
    for (unsigned i = 0; i < weak->arity; i++) {
        if (!weak->args[i]->weak)
            continue;
        const weak_value *part = weak->args[i]->waiting;
        v->largest_literal = MAX(v->largest_literal, part->largest_literal);
        v->truncated |= part->truncated && ops[weak->op].domain != TAKES_INTEGERS;
        // The steps to a known value need no room, since literal_exact() can stand in for them.
        v->reach = MAX(v->reach, literal_is_known(weak) ? part->largest_literal : part->reach);
    }
    if (v->bounded)
        v->reach = MAX(v->reach, MAX(v->high, ~v->low));
    v->bounded &= v->reach < TOO_LARGE - 1;
}

static bool fits(const node *n, jit_dtype type) {
    const weak_value *v = n->waiting;
    if (type_is_float(type))
        return v->low == (wide_integer)(type == JIT_F32 ? (float)v->low : (double)v->low);
    wide_integer most = type_max(type);
    return v->high <= most && v->low >= (types[type].kind == KIND_SIGNED ? ~most : 0);
}

jit_dtype literal_type(graph *g, const node *weak, jit_dtype type) {
    wide_integer reach = weak->waiting->reach;
    if (reach > UINT64_MAX)
        workspace_fail(g->w, "these literals make an integer that does not fit in 64 bits; add "
                             "'.0' to one, as in 2.0**64, to make it a float");
    if (reach <= type_max(type))
        return type;
    bool is_lowest = literal_is_known(weak) && weak->waiting->low < 0 && fits(weak, JIT_I64);
    return reach <= INT64_MAX || is_lowest ? JIT_I64 : JIT_U64;
}

// Whether the step would, if it were done in floats.
static bool gives_negative_zero(const node *n) {
    if (n->waiting->low != 0)
        return false;
    if (n->op == OP_MUL || n->op == OP_DIV)
        return literal_is_negative(n->args[0]) || literal_is_negative(n->args[1]);
    return n->op == OP_NEG || (n->op == OP_MOD && literal_is_negative(n->args[0]));
}

node *literal_exact(graph *g, const node *weak, jit_dtype type) {
    const weak_value *v = weak->waiting;
    bool real = type_is_float(type);
    if (!weak->arity || !literal_is_known(weak) || (real && v->truncated))
        return NULL;
    if (real && ops[weak->op].domain == TAKES_INTEGERS)
        return v->reach > UINT64_MAX ? graph_real(g, (double)v->low, type) : NULL;
    bool spoilt = real && gives_negative_zero(weak);
    for (unsigned i = 0; i < weak->arity; i++) {
        const node *part = weak->args[i];
        bool may_wrap = literal_may_wrap(weak->op) || (weak->op == OP_POW && i == 0);
        if (part->weak && (real || !may_wrap))
            spoilt |= !fits(part, type);
    }
    if (!spoilt)
        return NULL;
    return real ? graph_real(g, type == JIT_F32 ? (float)v->low : (double)v->low, type)
                : graph_integer(g, (uint64_t)v->low, type);
}
