#include "expr/print.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// The cast pins the type, and the point keeps a large float from being read as an integer.
static void print_literal(text *out, const node *n) {
    text_format(out, "(%s)", types[n->type].name);
    if (!type_is_float(n->type)) {
        text_format(out, types[n->type].kind == KIND_SIGNED ? "%" PRId64 : "%" PRIu64, n->bits);
        return;
    }
    size_t start = out->size;
    text_add_real(out, n->real, n->type == JIT_F32);
    if (isfinite(n->real) && !out->failed && !strpbrk(out->data + start, ".e"))
        text_add(out, ".0");
}

static void print_value(text *out, const node *n, const node_order *order) {
    if (n->op == OP_LITERAL)
        print_literal(out, n);
    else if (n->op == OP_SCATTER)
        print_value(out, n->args[0], order);
    else if (n->arity == 0 && ops[n->op].role == ROLE_POSITION)
        text_format(out, "%s()", ops[n->op].names);
    else if (n->arity == 0)
        text_format(out, "%c%" PRIu64, n->op == OP_INPUT ? 'x' : 's', n->bits);
    else
        text_format(out, "t%" PRIu32, order->position[n->id]);
}

static void print_operation(text *out, const node *n, const node_order *order) {
    slice name = n->op == OP_CONVERT ? slice_of(types[n->type].name) : op_signature_of(n->op)->name;
    bool infix = n->arity == 2 && op_is_sign(n->op);
    if (!infix)
        text_format(out, "%.*s(", SLICE_ARGS(name));
    for (unsigned i = 0; i < n->arity; i++) {
        if (i)
            text_format(out, infix ? " %.*s " : ", ", SLICE_ARGS(name));
        print_value(out, n->args[i], order);
    }
    if (n->op == OP_BITCAST)
        text_format(out, ", %s", types[n->type].name);
    if (node_reduces(n) && n->level != LEVEL_ROW)
        text_format(out, ", %s", level_name_of(n->level).text);
    if (!infix)
        text_add(out, ")");
}

static void print_statement(text *out, const node *n, const node_order *order) {
    unsigned at = order->position[n->id];
    bool cuts = ops[n->op].role == ROLE_CUT;
    text_format(out, !cuts ? "t%u = " : n->bits ? "_, t%u = " : "t%u, _ = ", at);
    if (n->op == OP_LOOK_UP) {
        text_format(out, "x%u[", (unsigned)n->args[0]->bits);
        print_value(out, n->args[1], order);
        text_add(out, "]");
    } else {
        print_operation(out, n, order);
    }
    text_add(out, "; ");
}

static void print_level(text *out, operand_form form) {
    if (form.level != (form.is_table ? LEVEL_TENSOR : LEVEL_ELEMENT))
        text_format(out, " %s", level_name_of(form.level).text);
}

static void print_head(text *out, const draft *k) {
    text_add(out, "k(");
    for (size_t i = 0; i < k->input_count; i++) {
        text_format(out, "%sx%zu: %s%s", i ? ", " : "", i, types[k->inputs[i].dtype].name,
                    k->input_forms[i].is_table ? "[]" : "");
        print_level(out, k->input_forms[i]);
    }
    for (size_t i = 0; i < k->scalar_count; i++)
        text_format(out, "%ss%zu: %s", i ? ", " : "; ", i, types[k->scalars[i].dtype].name);
    text_add(out, ") -> (");
    for (size_t i = 0; i < k->output_count; i++) {
        text_format(out, "%s%s", i ? ", " : "", types[k->outputs[i].dtype].name);
        if (k->output_forms[i].is_table)
            text_format(out, "[slot%zu]", i);
        else
            print_level(out, k->output_forms[i]);
    }
    text_add(out, ") { ");
}

void print_canonical(draft *k, const node_order *order) {
    text out = {0};
    print_head(&out, k);
    for (size_t i = 0; i < order->count; i++)
        if (order->nodes[i]->arity && order->nodes[i]->op != OP_SCATTER)
            print_statement(&out, order->nodes[i], order);
    for (size_t i = 0; i < k->output_count; i++) {
        if (k->results[i]->op != OP_SCATTER)
            continue;
        text_format(&out, "slot%zu = ", i);
        print_value(&out, k->results[i]->args[1], order);
        text_add(&out, "; ");
    }
    for (size_t i = 0; i < k->output_count; i++) {
        print_value(&out, k->results[i], order);
        text_add(&out, i + 1 < k->output_count ? ", " : " }");
    }
    k->canonical = out.failed ? NULL : arena_copy(&k->w.memory, text_slice(&out));
    text_free(&out);
    if (!k->canonical)
        workspace_out_of_memory(&k->w);
}
