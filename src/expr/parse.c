#include "expr/parse.h"

#include "expr/build.h"
#include "expr/suggest.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_LIST = 48,        // of a tuple
    FORM_NAME_SLOTS = 32, // a form with more than half as many names moves them to the workspace
};

static node *parse_conditional(parser *p);
static node *parse_unary(parser *p);

static void point_at(parser *p, token t) {
    if (!p->is_form)
        p->g->w->caret = t.text.data;
}

void parser_start(parser *p, graph *g, const char *source) {
    *p = (parser){.g = g};
    g->w->source = g->w->caret = source;
    p->next = lex(g->w, source);
}

token parser_take(parser *p) {
    token taken = p->next;
    p->next = lex_after(p->g->w, taken);
    return taken;
}

bool parser_accept(parser *p, const char *sign) {
    if (!token_is(p->next, sign))
        return false;
    parser_take(p);
    return true;
}

void parser_expected(parser *p, const char *what) {
    point_at(p, p->next);
    if (p->next.kind == TOKEN_END)
        workspace_fail(p->g->w, "expected %s, but the text ends", what);
    workspace_fail(p->g->w, "expected %s, not '%.*s'", what, (int)MIN(p->next.text.size, 40),
                   p->next.text.data);
}

void parser_expect(parser *p, const char *sign) {
    if (parser_accept(p, sign))
        return;
    char quoted[8];
    snprintf(quoted, sizeof quoted, "'%s'", sign);
    parser_expected(p, quoted);
}

void parser_bind(parser *p, slice name, node *value) {
    if (!map_put(&p->names, &p->g->w->memory, name, 0, value))
        workspace_out_of_memory(p->g->w);
}

static node *parse_nested(parser *p, node *(*rule)(parser *)) {
    if (++p->depth > MAX_NESTING) {
        point_at(p, p->next);
        workspace_fail(p->g->w,
                       "this is nested deeper than the limit of %d; name some parts, as in "
                       "'t = ...;'",
                       MAX_NESTING);
    }
    node *value = rule(p);
    p->depth--;
    return value;
}

// list = conditional ("," conditional)*
static node *parse_list(parser *p) {
    node *first = parse_conditional(p);
    if (!token_is(p->next, ","))
        return first;
    node *tuple = workspace_alloc(p->g->w, 1, sizeof *tuple);
    *tuple = (node){.op = OP_TUPLE, .args = {first}, .arity = 1, .items = tuple->args};
    while (parser_accept(p, ",")) {
        if (tuple->arity == MAX_LIST) {
            point_at(p, p->next);
            workspace_fail(p->g->w, "this list is longer than the limit of %d values", MAX_LIST);
        }
        if (tuple->arity == MAX_ARITY)
            tuple->items = memcpy(workspace_alloc(p->g->w, MAX_LIST, sizeof(node *)), tuple->args,
                                  sizeof tuple->args);
        tuple->items[tuple->arity++] = parse_conditional(p);
    }
    return tuple;
}

static _Noreturn void fail_unknown(parser *p, token name, bool called) {
    workspace *w = p->g->w;
    point_at(p, name);
    suggestion s = {.typed = name.text};
    for (size_t i = 0; !called && i < p->names.capacity; i++)
        if (p->names.slots[i].value)
            suggestion_consider(&s, p->names.slots[i].key);
    for (slice rest = slice_of("alpha beta"), n;
         !called && p->is_bare && slice_next(&rest, ' ', &n);)
        suggestion_consider(&s, n);
    suggestion_consider_ops(&s, called);

    const char *kind = called ? "function" : "name";
    slice shown = {name.text.data, MIN(name.text.size, 60)};
    if (s.nearest.size)
        workspace_fail(w, "unknown %s '%.*s'; did you mean '%.*s'?", kind, SLICE_ARGS(shown),
                       SLICE_ARGS(s.nearest));
    workspace_fail(w, "unknown %s '%.*s'%s", kind, SLICE_ARGS(shown),
                   called       ? "; `hipjit ops` lists them all"
                   : p->is_bare ? "; an expression has the input x and the scalars alpha and beta"
                                : "");
}

static node *bare_scalar(parser *p, slice name) {
    size_t index = slice_is(name, "beta");
    if (!p->is_bare || !(index || slice_is(name, "alpha") || slice_is(name, "scalar")))
        return NULL;
    return p->bare_scalars[index] = graph_leaf(p->g, OP_SCALAR, p->bare_type, index);
}

static bool find_op(const parser *p, slice name, op_id *op) {
    return op_find(name, op) && (p->is_form || op_is_listed(*op));
}

static node *resolve_name(parser *p, token name) {
    node *value = map_get(&p->names, name.text, 0);
    if (!value)
        value = bare_scalar(p, name.text);
    if (value)
        return value;
    op_id op;
    if (!find_op(p, name.text, &op))
        fail_unknown(p, name, false);
    point_at(p, name);
    if (ops[op].parameters)
        workspace_fail(p->g->w, "'%.*s' is a function: write %.*s(%s)", SLICE_ARGS(name.text),
                       SLICE_ARGS(name.text), ops[op].parameters);
    return build_weak_real(p->g, ops[op].value);
}

// coefficients = conditional ("," coefficients)?
static node *parse_coefficients(parser *p, node *x) {
    node *lowest = parse_conditional(p);
    return parser_accept(p, ",") ? BUILD(p->g, OP_FMA, parse_coefficients(p, x), x, lowest)
                                 : lowest;
}

// polynomial = conditional "," coefficients ")"
static node *parse_polynomial(parser *p) {
    node *x = parse_conditional(p);
    parser_expect(p, ",");
    node *sum = parse_coefficients(p, x);
    parser_expect(p, ")");
    return sum;
}

static node *apply_op(parser *p, token name, op_id op, node *const *given, unsigned count) {
    const op_signature *signature = op_signature_of(op);
    if (!ops[op].parameters)
        workspace_fail(p->g->w, "'%.*s' is a constant, not a function", SLICE_ARGS(name.text));
    if (count < signature->required || count > signature->arity)
        workspace_fail(p->g->w, "%.*s(%s) cannot take %u argument%s", SLICE_ARGS(name.text),
                       ops[op].parameters, count, count == 1 ? "" : "s");
    node *args[MAX_ARITY] = {0};
    for (unsigned i = 0; i < signature->arity; i++) {
        slice fallback = signature->parameters[i].fallback;
        args[i] = i < count ? given[i]
                            : parse_form(p->g, workspace_copy(p->g->w, fallback), op, args, NULL);
    }
    return build_op(p->g, op, args);
}

// call = name "(" list? ")"
static node *parse_call(parser *p, token name) {
    if ((slice_is(name.text, "nan") || slice_is(name.text, "nanf")) && parser_accept(p, "\"\"")) {
        parser_expect(p, ")");
        return build_weak_real(p->g, ops[OP_NOT_A_NUMBER].value);
    }
    if (p->is_form && slice_is(name.text, "_poly"))
        return parse_polynomial(p);
    op_id op = OP_COUNT;
    bool function = find_op(p, name.text, &op);
    jit_dtype cast = function ? JIT_NO_DTYPE : type_named(name.text);
    if (!function && !cast)
        fail_unknown(p, name, true);

    node *args[MAX_ARITY] = {0};
    unsigned count = 0;
    for (bool more = !token_is(p->next, ")"); more; more = parser_accept(p, ",")) {
        node *arg = parse_nested(p, parse_conditional);
        if (count++ < MAX_ARITY)
            args[count - 1] = arg;
    }
    parser_expect(p, ")");
    point_at(p, name);
    if (cast && count != 1)
        workspace_fail(p->g->w, "'%.*s' cannot take %u arguments", SLICE_ARGS(name.text), count);
    return cast ? build_cast(p->g, args[0], cast) : apply_op(p, name, op, args, count);
}

// primary = number | name | call | "(" list ")"
static node *parse_primary(parser *p) {
    if (parser_accept(p, "(")) {
        node *value = parse_nested(p, parse_list);
        parser_expect(p, ")");
        return value;
    }
    if (p->next.kind == TOKEN_END || p->next.kind == TOKEN_SIGN)
        parser_expected(p, "a value");
    token t = parser_take(p);
    if (t.kind == TOKEN_REAL)
        return build_weak_real(p->g, t.real);
    if (t.kind == TOKEN_INTEGER)
        return t.type ? graph_integer(p->g, t.integer, t.type)
                      : build_weak_integer(p->g, t.integer);
    return parser_accept(p, "(") ? parse_call(p, t) : resolve_name(p, t);
}

// cast = "(" type ")", where a type may be several words. Takes it, if it is next.
static jit_dtype accept_cast(parser *p) {
    if (!token_is(p->next, "("))
        return JIT_NO_DTYPE;
    char words[32];
    size_t size = 0;
    token t = lex_after(p->g->w, p->next);
    for (; t.kind == TOKEN_NAME; t = lex_after(p->g->w, t)) {
        if (size + t.text.size >= sizeof words || map_get(&p->names, t.text, 0))
            return JIT_NO_DTYPE;
        memcpy(words + size, t.text.data, t.text.size);
        size += t.text.size;
        words[size++] = ' ';
    }
    jit_dtype type = size && token_is(t, ")") ? type_named((slice){words, size - 1}) : JIT_NO_DTYPE;
    if (type)
        p->next = lex_after(p->g->w, t);
    return type;
}

static node *apply_sign(parser *p, token sign, op_id op, node *a, node *b) {
    point_at(p, sign);
    return BUILD(p->g, op, a, b);
}

// unary = ("+" | "-" | "!" | "~" | cast) unary | primary ("**" unary)?
static node *parse_unary(parser *p) {
    token first = p->next;
    jit_dtype cast = accept_cast(p);
    if (cast) {
        node *value = parse_nested(p, parse_unary);
        point_at(p, first);
        return build_cast(p->g, value, cast);
    }
    if (parser_accept(p, "+"))
        return parse_nested(p, parse_unary);
    if (parser_accept(p, "-") || parser_accept(p, "!") || parser_accept(p, "~")) {
        op_id op = token_is(first, "-") ? OP_NEG : token_is(first, "!") ? OP_NOT : OP_BIT_NOT;
        return apply_sign(p, first, op, parse_nested(p, parse_unary), NULL);
    }
    node *base = parse_primary(p);
    token sign = p->next;
    if (!parser_accept(p, "**"))
        return base;
    return apply_sign(p, sign, OP_POW, base, parse_nested(p, parse_unary));
}

// binary = unary (operator unary)*, with C's precedence
static node *parse_binary(parser *p, int weakest) {
    static const uint8_t precedence[OP_COUNT] = {
        [OP_OR] = 1,   [OP_AND] = 2,  [OP_BIT_OR] = 3, [OP_BIT_XOR] = 4, [OP_BIT_AND] = 5,
        [OP_EQ] = 6,   [OP_NE] = 6,   [OP_LT] = 7,     [OP_LE] = 7,      [OP_GT] = 7,
        [OP_GE] = 7,   [OP_SHL] = 8,  [OP_SHR] = 8,    [OP_ADD] = 9,     [OP_SUB] = 9,
        [OP_MUL] = 10, [OP_DIV] = 10, [OP_MOD] = 10};
    node *left = parse_unary(p);
    op_id op;
    while (p->next.kind == TOKEN_SIGN && op_find(p->next.text, &op) && precedence[op] >= weakest) {
        token sign = parser_take(p);
        left = apply_sign(p, sign, op, left, parse_binary(p, precedence[op] + 1));
    }
    return left;
}

// conditional = binary ("?" conditional ":" conditional)?
static node *parse_conditional(parser *p) {
    node *condition = parse_binary(p, 1);
    token sign = p->next;
    if (!parser_accept(p, "?"))
        return condition;
    node *if_true = parse_nested(p, parse_conditional);
    parser_expect(p, ":");
    node *if_false = parse_nested(p, parse_conditional);
    point_at(p, sign);
    return BUILD(p->g, OP_SELECT, condition, if_true, if_false);
}

// targets = (names | "(" names ")") "=". Takes them and gives their count, if they are next.
static unsigned accept_targets(parser *p, slice *names) {
    workspace *w = p->g->w;
    bool bracketed = token_is(p->next, "(");
    token t = bracketed ? lex_after(w, p->next) : p->next;
    unsigned count = 0;
    while (t.kind == TOKEN_NAME && count < MAX_LIST) {
        names[count++] = t.text;
        t = lex_after(w, t);
        if (!token_is(t, ","))
            break;
        t = lex_after(w, t);
    }
    if (bracketed && !token_is(t, ")"))
        return 0;
    t = bracketed ? lex_after(w, t) : t;
    if (!count || !token_is(t, "="))
        return 0;
    p->next = lex_after(w, t);
    return count;
}

// body = (targets list ";")* list ";"?
node *parse_body(parser *p) {
    slice names[MAX_LIST];
    for (;;) {
        unsigned count = accept_targets(p, names);
        token first = p->next;
        node *value = parse_list(p);
        if (!count) {
            parser_accept(p, ";");
            point_at(p, first);
            return value;
        }
        unsigned given = value->op == OP_TUPLE ? value->arity : 1;
        point_at(p, first);
        if (given != count)
            workspace_fail(p->g->w, "this gives %u value%s, for %u name%s", given,
                           given == 1 ? "" : "s", count, count == 1 ? "" : "s");
        for (unsigned i = 0; i < count; i++)
            parser_bind(p, names[i], count == 1 ? value : value->items[i]);
        if (!parser_accept(p, ";"))
            parser_expected(p, "';' and then the kernel's result");
    }
}

node *parse_form(graph *g, const char *text, op_id op, node *const *args, node *y) {
    // A form is parsed at each use, so its names would fill the workspace.
    map_entry names[FORM_NAME_SLOTS] = {0};
    parser p = {.g = g,
                .is_form = true,
                .next = lex(g->w, text),
                .names = {.slots = names, .capacity = FORM_NAME_SLOTS}};
    // Inside a form, literals and casts follow the op's own float type.
    jit_dtype outer_real = g->real;
    const op_signature *signature = op_signature_of(op);
    if (y)
        parser_bind(&p, slice_of("y"), y);
    for (unsigned i = 0; i < signature->arity && args[i]; i++) {
        parser_bind(&p, signature->parameters[i].name, args[i]);
        if (!args[i]->weak && type_is_float(args[i]->type))
            g->real = types[args[i]->type].compute;
    }
    node *value = parse_body(&p);
    if (p.next.kind != TOKEN_END)
        parser_expected(&p, "the end of the form");
    g->real = outer_real;
    return value;
}
