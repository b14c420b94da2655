#include "templates/statement.h"

#include "templates/template.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const statement_writer *context;
    text *out;
    text operands[MAX_ARITY];
} writer;

const char *source_type(jit_dtype type) {
    return type == JIT_BOOL ? "bool8" : types[type].name;
}

static void write_real(text *out, double value, bool single) {
    if (!isfinite(value)) {
        uint32_t high = (isnan(value) ? 0x7ff80000 : 0x7ff00000) | (value < 0 ? 0x80000000 : 0);
        if (single)
            text_format(out, "f32_from_bits(%#xu)", (high & 0xff800000) | (high & 0x80000) << 3);
        else
            text_format(out, "f64_from_bits(%#x00000000ull)", high);
        return;
    }
    size_t start = out->size;
    text_add(out, signbit(value) ? "(" : "");
    text_add_real(out, value, single);
    text_add(out, strpbrk(text_string(out) + MIN(start, out->size), ".e") ? "" : ".0");
    text_add(out, single ? "f" : "");
    text_add(out, signbit(value) ? ")" : "");
}

void statement_write_operand(const statement_writer *w, const node *n, text *out) {
    if (n->op != OP_LITERAL)
        text_format(out, "t%" PRIu32, w->order->position[n->id]);
    else if (type_is_float(n->type))
        write_real(out, n->real, n->type == JIT_F32);
    else if (n->type == JIT_I32 && n->bits <= INT32_MAX)
        text_format(out, "%" PRIu64, n->bits);
    else
        text_format(out, "((%s)%#" PRIx64 "ull)", types[n->type].name, n->bits);
}

static void write_scalar(text *out, const node *n) {
    if (type_is_float(n->type))
        text_format(out, "%s_from_bits(scalars[%" PRIu64 "])", types[n->type].name, n->bits);
    else
        text_format(out, "scalars[%" PRIu64 "]", n->bits);
}

// C leaves a float that is out of the integer's range undefined; here it saturates, and NaN is 0.
// The float is held in range before it is converted, so that the compiler needs no branch.
static void write_saturating(text *out, const char *value, jit_dtype from, jit_dtype to) {
    bool single = from == JIT_F32;
    uint64_t most = type_max(to);
    double past = (double)most + 1; // a power of two
    text_format(out, "(%s)held_%s(%s, ", types[to == JIT_I4 ? JIT_I8 : to].name, types[from].name,
                value);
    write_real(out, types[to].kind == KIND_SIGNED ? -past : 0, single);
    text_add(out, ", ");
    write_real(out, single ? nextafterf((float)past, 0) : nextafter(past, 0), single);
    text_add(out, ")");
    if (most >> (single ? FLT_MANT_DIG : DBL_MANT_DIG)) { // the last float falls short of it
        text_format(out, " | (%s >= ", value);
        write_real(out, past, single);
        text_format(out, " ? %#" PRIx64 "ull : 0)", most);
    }
}

static void write_conversion(text *out, const char *operand, jit_dtype from, jit_dtype to) {
    char value[96];
    bool narrow_float = type_is_float(from) && types[from].size < 4;
    if (narrow_float)
        snprintf(value, sizeof value, "from_%s(%s)", types[from].name, operand);
    else
        snprintf(value, sizeof value,
                 from == JIT_BOOL ? "(%s != 0)"
                 : from == JIT_I4 ? "(((%s & 15) ^ 8) - 8)"
                 : from == JIT_U4 ? "(%s & 15)"
                                  : "%s",
                 operand);
    from = types[from].compute;

    if (to == JIT_BOOL) {
        text_format(out, "%s != 0", value);
    } else if (!type_is_float(to) && type_is_float(from)) {
        write_saturating(out, value, from, to);
    } else if (!type_is_float(to) || types[to].size >= 4) {
        text_add(out, value);
    } else if (from == JIT_F32 || (!type_is_float(from) && to != JIT_BF16)) {
        // An integer that f32 would round is past the range of every narrow float but bf16.
        text_format(out, "to_%s(%s)", types[to].name, value);
    } else {
        text_format(out, "to_%s(odd_from_%s(%s))", types[to].name,
                    types[types[from].size == 4 ? JIT_I64 : from].name, value);
    }
}

// Narrow floats are held as their bits already.
static void write_bitcast(text *out, const char *operand, jit_dtype from, jit_dtype to) {
    bool from_float = from == JIT_F32 || from == JIT_F64, to_float = to == JIT_F32 || to == JIT_F64;
    if (from_float == to_float)
        text_add(out, operand);
    else
        text_format(out, from_float ? "bits_of_%s(%s)" : "%s_from_bits(%s)",
                    types[from_float ? from : to].name, operand);
}

static void write_code(writer *w, const char *code, jit_dtype type, jit_dtype result) {
    bool wide = types[type].size == 8;
    template_scope scope = {{
        {"T", types[type].name},
        {"R", source_type(result)},
        {"U", wide ? "u64" : "u32"},
        {"bits", wide ? "64" : "32"},
        {"signed", types[type].kind == KIND_UNSIGNED ? "0" : "1"},
        {"f", wide ? "" : "f"},
        {"0", text_string(&w->operands[0])},
        {"1", text_string(&w->operands[1])},
        {"2", text_string(&w->operands[2])},
        {"3", text_string(&w->operands[3])},
    }};
    template_expand(w->out, code, &scope);
}

static void write_vendor_call(writer *w, const node *n, const char *function, jit_dtype type) {
    char name[64], declaration[192];
    if (w->context->backend == BACKEND_HIP)
        snprintf(name, sizeof name, "__ocml_%s_%s", function, types[type].name);
    else
        snprintf(name, sizeof name, "%s%s", function, type == JIT_F32 ? "f" : "");
    int size = snprintf(
        declaration, sizeof declaration, "%s%s %s(",
        w->context->backend == BACKEND_HIP ? "extern \"C\" __attribute__((device, const)) " : "",
        types[n->type].name, name);
    text_format(w->out, "%s(", name);
    for (unsigned i = 0; i < n->arity; i++) {
        const char *end = i + 1 < n->arity ? ", " : ")";
        text_format(w->out, "%s%s", text_string(&w->operands[i]), end);
        size += snprintf(declaration + size, sizeof declaration - (size_t)size, "%s%s",
                         types[n->args[i]->type].name, end);
    }
    // NVRTC declares its own.
    if (w->context->backend != BACKEND_CUDA &&
        !strstr(text_string(w->context->declarations), declaration))
        text_format(w->context->declarations, "%s;\n", declaration);
}

// The type that the op's operands share.
static jit_dtype operand_type(const node *n) {
    const op_signature *signature = op_signature_of(n->op);
    for (unsigned i = 0; i < n->arity; i++)
        if (signature->parameters[i].kind == PARAMETER_VALUE)
            return n->args[i]->type;
    return n->type;
}

bool node_calls_vendor(const node *n) {
    return n->arity && n->op != OP_CONVERT && ops[n->op].role == ROLE_PLAIN &&
           ops[n->op].forms[n->bits].kind == FORM_VENDOR;
}

bool node_narrows_again(const node *n) {
    const node *wide = n->args[0];
    return n->op == OP_CONVERT && n->type == JIT_BF16 && wide->type == JIT_F32 &&
           wide->op == OP_CONVERT && wide->args[0]->type == JIT_BF16 &&
           wide->args[0]->op == OP_CONVERT;
}

static bool converts(const node *n, bool from_float) {
    return n->op == OP_CONVERT && type_is_float(n->args[0]->type) == from_float &&
           type_is_float(n->type) != from_float;
}

// GCC 12 turns (float)(int)x into trunc(x), which keeps the sign of a zero. So a float that may
// come back from a signed integer loses that sign first.
static void drop_sign_of_zero(writer *w, const node *n) {
    if (w->context->backend != BACKEND_CPU || !converts(n, true) ||
        types[n->type].kind != KIND_SIGNED ||
        w->context->order->position[n->id] > w->context->last_to_float)
        return;
    text_truncate(&w->operands[0], 0);
    text_format(&w->operands[0], "(trunc_%s(", types[n->args[0]->type].name);
    statement_write_operand(w->context, n->args[0], &w->operands[0]);
    text_add(&w->operands[0], ") + 0)");
}

statement_writer statement_writer_for(const node_order *order, backend_kind backend,
                                      text *declarations) {
    statement_writer w = {order, backend, declarations};
    for (size_t i = 0; i < order->count; i++)
        if (converts(order->nodes[i], false))
            w.last_to_float = i;
    return w;
}

void statement_write(const statement_writer *context, const node *n, text *out) {
    writer w = {context, out};
    for (unsigned i = 0; i < n->arity; i++)
        statement_write_operand(context, n->args[i], &w.operands[i]);
    drop_sign_of_zero(&w, n);
    text_format(out, "%s t%" PRIu32 " = ", source_type(n->type), context->order->position[n->id]);
    if (n->op == OP_SCALAR)
        write_scalar(out, n);
    else if (node_narrows_again(n))
        text_format(out, "bits_of_f32(%s) >> 16", text_string(&w.operands[0]));
    else if (n->op == OP_CONVERT)
        write_conversion(out, text_string(&w.operands[0]), n->args[0]->type, n->type);
    else if (n->op == OP_BITCAST)
        write_bitcast(out, text_string(&w.operands[0]), n->args[0]->type, n->type);
    else if (node_calls_vendor(n))
        write_vendor_call(&w, n, ops[n->op].forms[n->bits].text, operand_type(n));
    else
        write_code(&w, ops[n->op].forms[n->bits].text, operand_type(n), n->type);
    text_add(out, ";\n");
    for (unsigned i = 0; i < MAX_ARITY; i++) {
        out->failed |= w.operands[i].failed;
        text_free(&w.operands[i]);
    }
}
