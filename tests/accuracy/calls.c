#include "accuracy/calls.h"

#include "expr/types.h"
#include "support/sandbox.h"

bool op_takes(op_id op, jit_dtype type) {
    return op_is_listed(op) && ops[op].parameters && ops[op].role == ROLE_PLAIN &&
           ops[op].domain != (type_is_float(type) ? TAKES_INTEGERS : TAKES_REALS);
}

const char *call_of(op_id op, const char **statements) {
    const op_signature *s = op_signature_of(op);
    const char *operands = "";
    for (unsigned i = 0, next = 0; i < s->arity; i++) {
        const char *between = !i               ? ""
                              : op_is_sign(op) ? formatted(" %.*s ", SLICE_ARGS(s->name))
                                               : ", ";
        operands = formatted("%s%s%c", operands, between,
                             s->parameters[i].kind == PARAMETER_INT ? 'n' : "xyzw"[next++]);
    }
    bool infix = op_is_sign(op) && s->arity == 2;
    const char *call = formatted("%.*s(%s)", infix ? 0 : (int)s->name.size, s->name.data, operands);
    if (ops[op].help[0] != '(')
        return call;
    *statements = formatted("%sp%d, q%d = %s; ", *statements, op, op, call);
    return formatted("(p%d + 3*q%d)", op, op);
}
