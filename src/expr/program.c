#include "expr/program.h"

#include "expr/build.h"
#include "expr/derivation.h"
#include "expr/parse.h"
#include "expr/print.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_definition(workspace *w, const char *source) {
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
        *type = build_compute_type(g, *type);
        parser_bind(p, slice_of(k->scalars[i].name), graph_leaf(g, OP_SCALAR, *type, i));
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
    // Only the scalars that were named exist, so a lone beta moves up. No node is made after this.
    for (size_t i = 0; i < COUNT_OF(p->bare_scalars); i++)
        if (p->bare_scalars[i]) {
            p->bare_scalars[i]->bits = k->scalar_count;
            k->scalars[k->scalar_count++] = (jit_parameter){i ? "beta" : "alpha", p->bare_type};
        }
}

static void check_text_size(draft *k, size_t size) {
    if (size > MAX_KERNEL_TEXT && !k->is_stored)
        workspace_fail(&k->w, "the kernel's text is longer than the limit of %d bytes",
                       MAX_KERNEL_TEXT);
}

static void parse_forward(parser *p, draft *k, jit_dtype type) {
    k->w.caret = p->next.text.data;
    if (is_definition(&k->w, p->next.text.data) == (type != JIT_NO_DTYPE))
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

// kernel = derivation* (definition | body)
static void parse_kernel(draft *k, slice text, jit_dtype type) {
    // The limit is on what follows the derivations, so that any kernel that is accepted can be
    // derived. They may be as long again, since they repeat its names.
    check_text_size(k, text.size / 2);
    const char *source = workspace_copy(&k->w, text);
    if (strlen(source) != text.size)
        workspace_fail(&k->w, "the kernel's text holds a zero byte; is it saved as UTF-16?");

    parser p;
    parser_start(&p, &k->g, source);
    const derivation *derivations = derivations_parse(&p);
    check_text_size(k, derivations ? strlen(p.next.text.data) : text.size);
    parse_forward(&p, k, type);

    node_order order = graph_order(&k->g, k->results, k->output_count);
    if (order.count > MAX_WRITTEN_NODES && !k->is_stored) {
        k->w.source = NULL;
        workspace_fail(&k->w, "the kernel has %zu nodes, over the limit of %d", order.count,
                       MAX_WRITTEN_NODES);
    }
    k->canonical = print_canonical(k, &order);
    derivations_apply(k, derivations);
}

static program *try_parse(draft *k, slice text, jit_dtype type) {
    if (setjmp(k->w.escape))
        return NULL;
    parse_kernel(k, text, type);
    return draft_finish(k);
}

static program *parse(slice text, jit_dtype type, const text_origin *origin, bool is_stored) {
    draft k = {.w.origin = origin ? *origin : (text_origin){NULL, 1, 1},
               .g.w = &k.w,
               .is_stored = is_stored};
    program *p = try_parse(&k, text, type);
    arena_free(&k.w.memory);
    return p;
}

program *program_parse(slice text, jit_dtype type, const text_origin *origin) {
    if (type != JIT_NO_DTYPE && !type_is_valid(type)) {
        error_set(JIT_ERROR_ARGUMENT, "%d is not a jit_dtype", (int)type);
        return NULL;
    }
    return parse(text, type, origin, false);
}

program *program_parse_stored(slice canonical) {
    return parse(canonical, JIT_NO_DTYPE, NULL, true);
}

static bool try_is_definition(workspace *w, slice text) {
    if (setjmp(w->escape))
        return false;
    return is_definition(w, workspace_copy(w, text));
}

bool program_is_definition(slice text) {
    workspace w = {0};
    bool definition = try_is_definition(&w, text);
    arena_free(&w.memory);
    return definition;
}

void program_free(program *p) {
    free(p);
}
