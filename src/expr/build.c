#include "expr/build.h"

#include "expr/literals.h"

#include <assert.h>

node *build_weak_real(graph *g, double value) {
    return graph_intern(g, (node){.op = OP_LITERAL, .type = JIT_F64, .weak = true, .real = value});
}

node *build_weak_integer(graph *g, uint64_t value) {
    node *n =
        graph_intern(g, (node){.op = OP_LITERAL, .type = JIT_I64, .weak = true, .bits = value});
    literal_note(n, NULL);
    return n;
}

// Adds an op whose operands have their final types; `type` is the one they share.
static node *add_typed(graph *g, op_id id, node *const *args, jit_dtype type) {
    const op_info *op = &ops[id];
    node shape = {.op = id, .type = op->result ? op->result : type};
    for (unsigned i = 0; i < op_signature_of(id)->arity; i++)
        shape.args[i] = args[i];

    assert(args[0]);
    if (id == OP_NEG && args[0]->op == OP_LITERAL)
        return type_is_float(type) ? graph_real(g, -args[0]->real, type)
                                   : graph_integer(g, 0 - args[0]->bits, type);
    return g->rules->rewrite(g, &shape, type) ?: graph_intern(g, shape);
}

// An unsigned type would turn a negative literal into a large one, which only some ops cannot tell.
static bool needs_sign(op_id op, jit_dtype type, const node *operand) {
    return types[type].kind == KIND_UNSIGNED && literal_is_negative(operand) &&
           !literal_may_wrap(op) && op != OP_EQ && op != OP_NE;
}

// An op on integers alone stays in integers, and one that needs a sign keeps it, whatever its
// context.
static jit_dtype type_within(graph *g, const node *weak, jit_dtype context) {
    for (unsigned i = 0; i < weak->arity; i++)
        if (needs_sign(weak->op, context, weak->args[i]))
            return JIT_I64;
    bool integers = weak->op != OP_LITERAL && ops[weak->op].domain == TAKES_INTEGERS;
    return integers && type_is_float(context) ? literal_type(g, weak, JIT_I64) : context;
}

static node *type_literal(graph *g, const node *literal, jit_dtype type) {
    if (!type_is_float(type))
        return graph_integer(g, literal->bits, type);
    return graph_real(g, type_is_float(literal->type) ? literal->real : (double)literal->bits,
                      type);
}

typedef struct pending {
    node *weak;
    jit_dtype type;
    struct pending *below;
} pending;

// Rebuilds a weak value in one type. Sums of literals can be long, so this does not recurse.
static node *give_type(graph *g, node *root, jit_dtype root_type) {
    pending bottom = {root, root_type, NULL};
    for (pending *top = &bottom; top;) {
        node *n = top->weak, *args[MAX_ARITY] = {0}, *untyped = NULL;
        node **typed = &n->waiting->typed[top->type];
        if (*typed || (*typed = literal_exact(g, n, top->type))) {
            top = top->below;
            continue;
        }
        jit_dtype inner = type_within(g, n, top->type);
        for (unsigned i = 0; i < n->arity; i++) {
            args[i] = n->args[i]->weak ? n->args[i]->waiting->typed[inner] : n->args[i];
            untyped = args[i] ? untyped : n->args[i];
        }
        if (untyped) {
            pending *next = workspace_alloc(g->w, 1, sizeof *next);
            *next = (pending){untyped, inner, top};
            top = next;
            continue;
        }
        node *value =
            n->op == OP_LITERAL ? type_literal(g, n, inner) : add_typed(g, n->op, args, inner);
        *typed = build_convert(g, value, top->type);
        top = top->below;
    }
    return root->waiting->typed[root_type];
}

static jit_dtype type_beside(graph *g, const node *weak, jit_dtype context) {
    if (context && type_is_float(context))
        return context;
    return type_is_float(weak->type) ? g->real : literal_type(g, weak, context ?: JIT_I32);
}

jit_dtype build_compute_type(const graph *g, jit_dtype stored) {
    jit_dtype compute = types[stored].compute;
    return type_is_float(stored) ? type_common(compute, g->real) : compute;
}

node *build_settle(graph *g, node *value, jit_dtype context) {
    if (value->op == OP_TUPLE)
        workspace_fail(g->w, "a tuple cannot be used as one value; unpack it, as in 'a, b = ...;'");
    if (!value->weak)
        return value;
    context = context ? build_compute_type(g, context) : context;
    return give_type(g, value, type_beside(g, value, context));
}

node *build_convert(graph *g, node *value, jit_dtype type) {
    bool computes = types[type].compute == type;
    if (value->weak && computes && type_is_float(type))
        return give_type(g, value, type);
    value = build_settle(g, value, type);
    if (value->type == type)
        return value;
    if (value->op == OP_LITERAL && computes && !type_is_float(value->type) && !type_is_float(type))
        return graph_integer(g, value->bits, type);
    return graph_intern(g, (node){.op = OP_CONVERT, .type = type, .args = {value}});
}

node *build_widen(graph *g, node *value) {
    return build_convert(g, value, build_compute_type(g, value->type));
}

node *build_cast(graph *g, node *value, jit_dtype type) {
    // Literals are worked out in the compute type, whatever they are then narrowed to.
    return build_widen(g, build_convert(g, build_settle(g, value, type), type));
}

static node *as_truth(graph *g, node *value) {
    value = build_settle(g, value, JIT_NO_DTYPE);
    return value->type == JIT_I32 ? value : BUILD(g, OP_NE, value, build_weak_integer(g, 0));
}

// A count or exponent too large for i32 must stay large, not wrap.
static node *as_int(graph *g, node *value) {
    value = build_settle(g, value, JIT_NO_DTYPE);
    if (value->type == JIT_I64)
        value = BUILD(g, OP_MAX, value, graph_integer(g, (uint64_t)INT32_MIN, JIT_I64));
    if (value->type != JIT_I32 && !type_is_float(value->type))
        value = BUILD(g, OP_MIN, value, graph_integer(g, INT32_MAX, value->type));
    return build_convert(g, value, JIT_I32);
}

static void check_operand(graph *g, op_id op, node *value) {
    assert(value);
    if (value->op == OP_TUPLE)
        build_settle(g, value, JIT_NO_DTYPE);
    if (ops[op].domain != TAKES_INTEGERS || !type_is_float(value->type))
        return;
    if (op == OP_BIT_XOR)
        workspace_fail(g->w,
                       "'^' is exclusive or, on integers; for a power write pow(a, b) or a**b");
    workspace_fail(g->w, "'%.*s' takes integers, not floats",
                   SLICE_ARGS(op_signature_of(op)->name));
}

// The type that the op's operands are converted to. `weak` is set if it is still open.
static jit_dtype shared_type(graph *g, op_id op, op_domain domain, node *const *args, bool *weak) {
    const op_signature *signature = op_signature_of(op);
    jit_dtype type = JIT_NO_DTYPE;
    node *open[MAX_ARITY];
    unsigned count = 0;
    bool real = domain == TAKES_REALS;
    for (unsigned i = 0; i < signature->arity; i++) {
        if (signature->parameters[i].kind != PARAMETER_VALUE)
            continue;
        assert(args[i]);
        real |= type_is_float(args[i]->type);
        if (args[i]->weak)
            open[count++] = args[i];
        else
            type = type_common(type, args[i]->type);
    }
    // A macro on floats or integers alone fixes its operands' kind before its text sees them.
    *weak = !type && !ops[op].result && (!ops[op].macro || domain == TAKES_NUMBERS);
    if (real || (op == OP_POW && count == 2 && literal_is_negative(open[1])))
        return type_is_float(type) ? type : g->real;
    if (*weak)
        return JIT_I64;
    type = type ?: JIT_I32;
    for (unsigned i = 0; i < count; i++)
        type = literal_type(g, open[i], type);
    for (unsigned i = 0; i < count; i++) {
        if (needs_sign(op, type, open[i]) && type == JIT_U64)
            workspace_fail(g->w, "no integer type holds both a u64 and a negative number; cast one "
                                 "of them, as in (i64)a or (u64)-1");
        type = needs_sign(op, type, open[i]) ? JIT_I64 : type;
    }
    return type;
}

// An integer is on one side of a literal that is past its whole range. This gives that answer where
// no type holds both, and NULL otherwise.
static node *order_past_range(graph *g, op_id op, node *const *args) {
    for (int i = 0; op >= OP_LT && op <= OP_GE && i < 2; i++) {
        const node *other = args[1 - i];
        assert(args[i] && other);
        if (!literal_is_known(args[i]) || other->weak || other->op == OP_TUPLE ||
            type_is_float(other->type))
            continue;
        wide_integer value = args[i]->waiting->low;
        bool is_signed = types[other->type].kind == KIND_SIGNED;
        if (value > (is_signed ? INT64_MAX : UINT64_MAX) ||
            value < (other->type == JIT_U64 ? 0 : INT64_MIN)) {
            bool fails = ((value > 0) == (i == 1)) != (op == OP_LT || op == OP_LE);
            return BUILD(g, OP_NOT, graph_integer(g, fails, JIT_I32)); // so it is a truth value
        }
    }
    return NULL;
}

jit_dtype build_operands(graph *g, op_id op, op_domain domain, node *const *args, node *shape) {
    const op_signature *signature = op_signature_of(op);
    for (unsigned i = 0; i < signature->arity; i++)
        check_operand(g, op, args[i]);
    *shape = (node){.op = op};
    jit_dtype type = shared_type(g, op, domain, args, &shape->weak);
    shape->type = type_is_float(type) ? JIT_F64 : JIT_I64;
    for (unsigned i = 0; i < signature->arity; i++) {
        parameter_kind kind = signature->parameters[i].kind;
        shape->args[i] = kind == PARAMETER_TRUTH ? as_truth(g, args[i])
                         : kind == PARAMETER_INT ? as_int(g, args[i])
                         : shape->weak           ? args[i]
                                                 : build_convert(g, args[i], type);
    }
    return type;
}

node *build_op_in(graph *g, op_id op, op_domain domain, node *const *args) {
    assert(!ops[op].macro);
    node shape, *n = order_past_range(g, op, args);
    if (n)
        return n;
    jit_dtype type = build_operands(g, op, domain, args, &shape);
    if (!shape.weak)
        return add_typed(g, op, shape.args, type);
    n = graph_intern(g, shape);
    if (!type_is_float(n->type))
        literal_note(n, args);
    return n;
}

node *build_op(graph *g, op_id op, node *const *args) {
    return build_op_in(g, op, ops[op].domain, args);
}

node *build_like(graph *g, const node *n, node *const *args) {
    assert(args[0] || n->op != OP_CONVERT);
    if (n->op == OP_CONVERT)
        return build_convert(g, args[0], n->type);
    if (n->arity && ops[n->op].role == ROLE_PLAIN)
        return build_op(g, n->op, args);
    return graph_intern(g, (node){.args = {args[0], args[1]},
                                  .bits = n->bits,
                                  .type = n->type,
                                  .op = n->op,
                                  .level = n->level,
                                  .is_short = n->is_short});
}

node *build_copy(graph *g, const node *n, const node_order *order, node *const *copies) {
    node *args[MAX_ARITY] = {0};
    for (unsigned i = 0; i < n->arity; i++)
        args[i] = copies[order->position[n->args[i]->id]];
    return build_like(g, n, args);
}
