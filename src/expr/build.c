#include "expr/build.h"

#include "expr/fold.h"
#include "expr/idioms.h"
#include "expr/parse.h"

#include <assert.h>

node *build_weak_real(graph *g, double value) {
    return graph_intern(g, (node){.op = OP_LITERAL, .type = JIT_F64, .weak = true, .real = value});
}

node *build_weak_integer(graph *g, uint64_t value) {
    return graph_intern(g, (node){.op = OP_LITERAL, .type = JIT_I64, .weak = true, .bits = value});
}

static form_use choose_form(const graph *g, const op_info *op, jit_dtype type) {
    bool single = type == JIT_F32, real = type_is_float(type);
    const bool applies[FORM_COUNT] = {
        [FOR_INTEGER] = !real,
        [FOR_NARROW] = single && g->narrow,
        [FOR_CPU_SINGLE] = single && g->for_cpu,
        [FOR_SINGLE] = single,
        [FOR_CPU] = real && g->for_cpu,
    };
    form_use use = 0;
    while (use < FOR_ANY && !(applies[use] && op->forms[use].kind))
        use++;
    return use;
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
    if (g->stage == GRAPH_AS_WRITTEN) {
        node *idiom = type_is_float(type) ? idiom_rewrite(g, id, args) : NULL;
        return idiom ? idiom : graph_intern(g, shape);
    }
    bool lowering = g->stage == GRAPH_LOWERED;
    node *known = fold(g, id, args);
    if (known)
        return known;
    form_use use = lowering ? choose_form(g, op, type) : FOR_ANY;
    if (op->forms[use].kind == FORM_DEFINITION &&
        (lowering || (type_is_float(shape.type) && !op->derivative)))
        return build_convert(g, parse_form(g, op->forms[use].text, id, args, NULL), shape.type);
    shape.bits = lowering ? use : 0;
    return graph_intern(g, shape);
}

// The narrowest integer type, from `type` on, that holds the value's literals.
static jit_dtype wide_enough(const node *weak, jit_dtype type) {
    if (weak->waiting->magnitude <= type_max(type))
        return type;
    return weak->waiting->magnitude <= INT64_MAX ? JIT_I64 : JIT_U64;
}

// An op on integers alone stays in integers, whatever its context.
static jit_dtype type_within(const node *weak, jit_dtype context) {
    bool integers = weak->op != OP_LITERAL && ops[weak->op].domain == TAKES_INTEGERS;
    return integers && type_is_float(context) ? wide_enough(weak, JIT_I64) : context;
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
        jit_dtype inner = type_within(n, top->type);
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
        if (!n->waiting->typed[top->type]) {
            node *typed =
                n->op == OP_LITERAL ? type_literal(g, n, inner) : add_typed(g, n->op, args, inner);
            n->waiting->typed[top->type] = build_convert(g, typed, top->type);
        }
        top = top->below;
    }
    return root->waiting->typed[root_type];
}

static jit_dtype type_beside(const graph *g, const node *weak, jit_dtype context) {
    if (context && type_is_float(context))
        return context;
    return type_is_float(weak->type) ? g->real : wide_enough(weak, context ? context : JIT_I32);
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
static jit_dtype shared_type(const graph *g, op_id op, const op_signature *signature,
                             node *const *args, bool *weak) {
    jit_dtype type = JIT_NO_DTYPE;
    for (unsigned i = 0; i < signature->arity; i++)
        if (signature->parameters[i].kind == PARAMETER_VALUE && !args[i]->weak)
            type = type_common(type, args[i]->type);
    // A macro on floats or integers alone fixes its operands' kind before its text sees them.
    *weak = !type && !ops[op].result && (!ops[op].macro || ops[op].domain == TAKES_NUMBERS);
    if (ops[op].domain == TAKES_REALS && !type_is_float(type))
        return g->real;
    for (unsigned i = 0; i < signature->arity; i++)
        if (signature->parameters[i].kind == PARAMETER_VALUE && args[i]->weak)
            type = type_beside(g, args[i], type);
    return type ? type : JIT_I32;
}

node *build_op(graph *g, op_id op, node *const *args) {
    const op_signature *signature = op_signature_of(op);
    for (unsigned i = 0; i < signature->arity; i++)
        check_operand(g, op, args[i]);
    bool weak = false;
    jit_dtype type = shared_type(g, op, signature, args, &weak);

    node shape = {.op = op, .weak = true, .type = type_is_float(type) ? JIT_F64 : JIT_I64};
    for (unsigned i = 0; i < signature->arity; i++) {
        parameter_kind kind = signature->parameters[i].kind;
        shape.args[i] = kind == PARAMETER_TRUTH ? as_truth(g, args[i])
                        : kind == PARAMETER_INT ? as_int(g, args[i])
                        : weak                  ? args[i]
                                                : build_convert(g, args[i], type);
    }
    if (ops[op].macro)
        return parse_form(g, ops[op].forms[FOR_ANY].text, op, shape.args, NULL);
    return weak ? graph_intern(g, shape) : add_typed(g, op, shape.args, type);
}

node *build_copy(graph *g, const node *n, const node_order *order, node *const *copies) {
    node *args[MAX_ARITY] = {0};
    for (unsigned i = 0; i < n->arity; i++)
        args[i] = copies[order->position[n->args[i]->id]];
    if (n->arity == 0)
        return graph_intern(g, (node){.op = n->op, .type = n->type, .bits = n->bits});
    return n->op == OP_CONVERT ? build_convert(g, args[0], n->type) : build_op(g, n->op, args);
}
