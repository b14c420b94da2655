#include "expr/read.h"

#include "base/text.h"
#include "expr/build.h"
#include "expr/head.h"
#include "expr/parse.h"
#include "expr/rows.h"

#include <stdio.h>
#include <string.h>

bool read_is_definition(workspace *w, const char *source) {
    for (token t = lex(w, source); t.kind != TOKEN_END; t = lex_after(w, t))
        if (token_is(t, "{") || token_is(t, "->"))
            return true;
    return false;
}

// The widest float among the operands. With none, it is the one that holds the tensors' integers.
static jit_dtype choose_real(const draft *k) {
    const jit_parameter *lists[] = {k->inputs, k->outputs, k->scalars};
    const size_t counts[] = {k->input_count, k->output_count, k->scalar_count};
    jit_dtype real = JIT_NO_DTYPE, for_integers = JIT_F32;
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < counts[list]; i++) {
            const type_info *type = &types[lists[list][i].dtype];
            if (type->kind == KIND_FLOAT)
                real = type_common(real, type->compute);
            else if (type->size >= 4 && lists[list] != k->scalars)
                for_integers = JIT_F64;
        }
    return real ? real : for_integers;
}

static void bind_parameters(parser *p, draft *k) {
    graph *g = &k->g;
    g->real = choose_real(k);
    for (size_t i = 0; i < k->input_count; i++) {
        node *input = draft_input(k, i);
        if (k->input_forms[i].is_table) { // a look-up that still lacks its index
            node *table = workspace_alloc(&k->w, 1, sizeof *table);
            *table = (node){.op = OP_LOOK_UP, .args = {input}};
            input = table;
        }
        parser_bind(p, slice_of(k->inputs[i].name),
                    input->op == OP_INPUT ? build_widen(g, input) : input);
    }
    for (size_t i = 0; i < k->scalar_count; i++) {
        jit_dtype *type = &k->scalars[i].dtype;
        node *scalar = graph_leaf(g, OP_SCALAR, build_compute_type(g, *type), i);
        scalar->is_truth = *type == JIT_BOOL;
        *type = scalar->type;
        parser_bind(p, slice_of(k->scalars[i].name), scalar);
    }
}

// A float takes the type of the first float input, a truth value is a bool, and any other integer
// keeps the type that it is computed in.
static jit_dtype type_for(const draft *k, const node *value) {
    if (!type_is_float(value->type))
        return value->is_truth ? JIT_BOOL : value->type;
    for (size_t i = 0; i < k->input_count; i++)
        if (type_is_float(k->inputs[i].dtype))
            return k->inputs[i].dtype;
    return k->g.real;
}

static bool depends_on_tensor(draft *k, node *value) {
    if (!k->g.looks_along_rows)
        return value->level != LEVEL_CONSTANT;
    node_order order = graph_order(&k->g, &value, 1);
    for (size_t i = 0; i < order.count; i++)
        if (order.nodes[i]->op == OP_INPUT)
            return true;
    return false;
}

static void settle_level(parser *p, draft *k, size_t i, const output_head *head) {
    operand_form *form = &k->output_forms[i];
    node *value = k->results[i];
    k->w.caret = head->place ?: k->w.caret;
    if (form->is_table) {
        node *slot = map_get(&p->names, head->slot.text, 0);
        parser_point_at(p, head->slot);
        if (!slot || !slot->type)
            workspace_fail(&k->w, "no input or local is named '%.*s'", SLICE_ARGS(head->slot.text));
        k->results[i] = rows_scatter(&k->g, value, slot);
        return;
    }
    bool is_bound = depends_on_tensor(k, value);
    if (head->has_level &&
        (is_bound ? value->level != form->level : !level_covers(form->level, value->level)))
        workspace_fail(&k->w, "the output '%s' is marked %s, but its value is %s",
                       k->outputs[i].name, level_name_of(form->level).text,
                       level_name_of(value->level).text);
    form->level = is_bound ? value->level : form->level;
    if (type_is_paired(k->outputs[i].dtype) && form->level != LEVEL_ELEMENT)
        workspace_fail(&k->w,
                       "%s lies two to a byte along a row, so the output '%s' must be per element",
                       types[k->outputs[i].dtype].name, k->outputs[i].name);
}

static void parse_results(parser *p, draft *k, const output_head *heads) {
    node *value = parse_body(p);
    size_t given = value->op == OP_TUPLE ? value->arity : 1;
    for (size_t i = 0, missing = k->output_count ? 0 : given; i < missing; i++)
        head_add_output(k, JIT_NO_DTYPE, given > 1);
    if (given != k->output_count)
        workspace_fail(&k->w, "this gives %zu value%s, but the kernel has %zu output%s", given,
                       given == 1 ? "" : "s", k->output_count, k->output_count == 1 ? "" : "s");
    for (size_t i = 0; i < given; i++) {
        jit_dtype *type = &k->outputs[i].dtype;
        k->results[i] = build_settle(&k->g, given == 1 ? value : value->items[i], *type);
        *type = *type ?: type_for(k, k->results[i]);
        settle_level(p, k, i, &heads[i]);
    }
}

// Appends the text up to the end of this open type, with each written out, and gives that end.
static const char *write_closed(const draft *k, const open_type *last, text *out) {
    size_t count = 0;
    for (const open_type *t = last; t; t = t->earlier)
        count++;
    const open_type **all = workspace_alloc(k->g.w, count, sizeof(open_type *));
    for (size_t i = count; i-- > 0; last = last->earlier)
        all[i] = last;
    const char *from = k->w.source;
    for (size_t i = 0; i < count; i++) {
        text_append(out, from, (size_t)(all[i]->place.data - from));
        text_format(out, "%s%s", all[i]->place.size ? "" : ": ", types[all[i]->type].name);
        from = all[i]->place.data + all[i]->place.size;
    }
    return from;
}

static void close_text(draft *k) {
    text closed = {0};
    text_add(&closed, write_closed(k, k->reader.open_types, &closed));
    k->closed_text = closed.failed ? NULL : arena_copy(&k->w.memory, text_slice(&closed));
    text_free(&closed);
    if (!k->closed_text)
        workspace_out_of_memory(&k->w);
}

// definition = head "{" body "}" ";"?
static void parse_definition(parser *p, draft *k) {
    output_head heads[JIT_MAX_TENSORS] = {0};
    p->letters = workspace_alloc(&k->w, 26, sizeof *p->letters);
    head_read(p, k, heads);
    if (k->bare_type && !k->open_inputs) {
        k->w.caret = k->forward;
        workspace_fail(&k->w, "this definition names its own types, so it takes no dtype");
    }
    parser_expect(p, "{");
    bind_parameters(p, k);
    parse_results(p, k, heads);
    if (!parser_accept(p, "}"))
        parser_expected(p, "an operator or '}'");
    parser_accept(p, ";");
    if (k->open_inputs)
        close_text(k);
}

static void parse_bare(parser *p, draft *k, jit_dtype type) {
    k->name = "unary";
    k->input_forms[0] = (operand_form){.level = LEVEL_ELEMENT};
    k->inputs[k->input_count++] = (jit_parameter){"x", type};
    head_add_output(k, type, false);
    bind_parameters(p, k);
    p->is_bare = true;
    p->bare_type = types[type].compute;
    parse_results(p, k, &(output_head){0});
}

void read_kernel(draft *k) {
    parser *p = &k->reader;
    parser_start(p, &k->g, k->forward);
    p->is_stored = k->is_stored;
    k->input_count = k->output_count = k->scalar_count = 0;
    k->w.caret = p->next.text.data;
    bool is_definition = read_is_definition(&k->w, k->forward);
    if (!is_definition && !k->bare_type)
        workspace_fail(&k->w, "a bare expression needs a dtype; or write a definition, such "
                              "as 'f(x: f16) -> f16 { x*x }'");
    if (is_definition)
        parse_definition(p, k);
    else
        parse_bare(p, k, k->bare_type);
    if (p->next.kind != TOKEN_END)
        parser_expected(p, is_definition ? "the end" : "an operator or the end");
}

void read_bare_scalars(draft *k) {
    const parser *p = &k->reader;
    // Only the scalars that were named exist, so a lone beta moves up. No leaf is made after this.
    for (size_t i = 0; i < COUNT_OF(p->bare_scalars); i++)
        if (p->bare_scalars[i]) {
            p->bare_scalars[i]->bits = k->scalar_count;
            k->scalars[k->scalar_count++] = (jit_parameter){i ? "beta" : "alpha", p->bare_type};
        }
}
