#include "expr/read.h"

#include "expr/build.h"
#include "expr/parse.h"

#include <stdio.h>
#include <string.h>

bool read_is_definition(workspace *w, const char *source) {
    for (token t = lex(w, source); t.kind != TOKEN_END; t = lex_after(w, t))
        if (token_is(t, "{") || token_is(t, "->"))
            return true;
    return false;
}

static const char *expect_name(parser *p, const char *what) {
    if (p->next.kind != TOKEN_NAME)
        parser_expected(p, what);
    p->g->w->caret = p->next.text.data;
    return workspace_copy(p->g->w, parser_take(p).text);
}

static jit_dtype expect_type(parser *p) {
    jit_dtype type = JIT_NO_DTYPE;
    if (type_require(expect_name(p, "a type"), &type) != JIT_OK)
        workspace_fail(p->g->w, "%s", jit_last_error());
    return type;
}

static void check_room_for_tensor(draft *k) {
    if (k->input_count + k->output_count == JIT_MAX_TENSORS)
        workspace_fail(&k->w, "a kernel may have at most %d tensors", JIT_MAX_TENSORS);
}

static bool names_any(const jit_parameter *list, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(list[i].name, name) == 0)
            return true;
    return false;
}

// parameters = (name ":" type ","?)*
static void parse_parameters(parser *p, draft *k, jit_parameter *list, size_t *count) {
    while (!token_is(p->next, ";") && !token_is(p->next, ")")) {
        const char *name = expect_name(p, "a parameter, such as 'x: f16'");
        if (names_any(k->inputs, k->input_count, name) ||
            names_any(k->scalars, k->scalar_count, name))
            workspace_fail(&k->w, "there is already a parameter named '%.60s'", name);
        if (list == k->inputs)
            check_room_for_tensor(k);
        else if (*count == JIT_MAX_SCALARS)
            workspace_fail(&k->w, "a kernel may have at most %d scalars", JIT_MAX_SCALARS);
        if (!parser_accept(p, ":"))
            parser_expected(p, "':' and the parameter's type");
        list[*count] = (jit_parameter){name, expect_type(p)};
        ++*count;
        if (!parser_accept(p, ","))
            break;
    }
}

// head = name "(" parameters (";" parameters)? ")" "->" (type | "(" type ("," type)* ")")
static void parse_head(parser *p, draft *k) {
    k->name = expect_name(p, "the kernel's name");
    parser_expect(p, "(");
    parse_parameters(p, k, k->inputs, &k->input_count);
    if (parser_accept(p, ";"))
        parse_parameters(p, k, k->scalars, &k->scalar_count);
    parser_expect(p, ")");
    parser_expect(p, "->");
    bool tuple = parser_accept(p, "(");
    do {
        jit_dtype type = expect_type(p);
        check_room_for_tensor(k);
        char name[8];
        snprintf(name, sizeof name, tuple ? "y%u" : "y", (unsigned)k->output_count % 100);
        k->outputs[k->output_count++] =
            (jit_parameter){workspace_copy(&k->w, slice_of(name)), type};
    } while (tuple && parser_accept(p, ","));
    if (tuple)
        parser_expect(p, ")");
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
    for (size_t i = 0; i < k->input_count; i++)
        parser_bind(p, slice_of(k->inputs[i].name),
                    build_widen(g, graph_leaf(g, OP_INPUT, k->inputs[i].dtype, i)));
    for (size_t i = 0; i < k->scalar_count; i++) {
        jit_dtype *type = &k->scalars[i].dtype;
        node *scalar = graph_leaf(g, OP_SCALAR, build_compute_type(g, *type), i);
        scalar->is_truth = *type == JIT_BOOL;
        *type = scalar->type;
        parser_bind(p, slice_of(k->scalars[i].name), scalar);
    }
}

static void parse_results(parser *p, draft *k) {
    node *value = parse_body(p);
    size_t given = value->op == OP_TUPLE ? value->arity : 1;
    if (given != k->output_count)
        workspace_fail(&k->w, "this gives %zu value%s, but the kernel has %zu output%s", given,
                       given == 1 ? "" : "s", k->output_count, k->output_count == 1 ? "" : "s");
    for (size_t i = 0; i < given; i++)
        k->results[i] =
            build_settle(&k->g, given == 1 ? value : value->items[i], k->outputs[i].dtype);
}

// definition = head "{" body "}" ";"?
static void parse_definition(parser *p, draft *k) {
    parse_head(p, k);
    parser_expect(p, "{");
    bind_parameters(p, k);
    parse_results(p, k);
    if (!parser_accept(p, "}"))
        parser_expected(p, "an operator or '}'");
    parser_accept(p, ";");
}

static void parse_bare(parser *p, draft *k, jit_dtype type) {
    k->name = "unary";
    k->inputs[k->input_count++] = (jit_parameter){"x", type};
    k->outputs[k->output_count++] = (jit_parameter){"y", type};
    bind_parameters(p, k);
    p->is_bare = true;
    p->bare_type = types[type].compute;
    parse_results(p, k);
}

void read_kernel(draft *k) {
    parser *p = &k->reader;
    parser_start(p, &k->g, k->forward);
    p->is_stored = k->is_stored;
    k->input_count = k->output_count = k->scalar_count = 0;
    jit_dtype type = k->bare_type;
    k->w.caret = p->next.text.data;
    if (read_is_definition(&k->w, k->forward) == (type != JIT_NO_DTYPE))
        workspace_fail(&k->w, type ? "a definition names its own types, so it takes no dtype"
                                   : "a bare expression needs a dtype; or write a definition, such "
                                     "as 'f(x: f16) -> f16 { x*x }'");
    if (type)
        parse_bare(p, k, type);
    else
        parse_definition(p, k);
    if (p->next.kind != TOKEN_END)
        parser_expected(p, type ? "an operator or the end" : "the end");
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
