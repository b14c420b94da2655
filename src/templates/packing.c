#include "templates/packing.h"

#include "templates/statement.h"

// The CPU's compiler vectorises every conversion but f16's. A GPU works a word at a time. AMD's
// got an instruction for pairs of f16 along with that for bf16, and NVIDIA's compiler finds its
// own.
static bool is_packed(const target *t, jit_dtype type, unsigned length) {
    if (t->backend == BACKEND_CPU)
        return type == JIT_F16 && length % 32 == 0;
    return types[type].bits <= 16 && length * types[type].bits % 32 == 0 && type != JIT_F8E8M0 &&
           (type != JIT_F16 || (t->backend == BACKEND_HIP && t->family->features & CONVERTS_BF16));
}

// A GPU widens a 16-bit float in one instruction already.
bool packing_widens(const target *t, jit_dtype type, unsigned length) {
    return is_packed(t, type, length) && type_is_float(type) &&
           (t->backend == BACKEND_CPU || types[type].bits < 16);
}

node *packing_source(const target *t, const node *n, unsigned length) {
    if (n->op != OP_CONVERT || n->args[0]->type != JIT_F32 || !is_packed(t, n->type, length) ||
        node_narrows_again(n))
        return NULL;
    if (type_is_float(n->type))
        return n->args[0];
    bool is_byte = n->type == JIT_I8 || n->type == JIT_U8;
    return is_byte && n->args[0]->op == OP_RINT ? n->args[0]->args[0] : NULL;
}
