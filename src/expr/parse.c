#include "expr/parse.h"

#include "expr/build.h"
#include "expr/foreign.h"
#include "expr/rows.h"
#include "expr/suggest.h"

#include <string.h>

enum {
    MAX_LIST = 48,        // of a tuple
    FORM_NAME_SLOTS = 32, // a form with more than half as many names moves them to the workspace
};

static node *parse_conditional(parser *p);
static node *parse_unary(parser *p);

static node *parse_nested(parser *p, node *(*rule)(parser *)) {
    if (++p->depth > MAX_NESTING) {
        parser_point_at(p, p->next);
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
            parser_point_at(p, p->next);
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
    parser_point_at(p, name);
    if (called && (slice_is(name.text, "amax") || slice_is(name.text, "amin")))
        workspace_fail(w,
                       "'%.*s' means two things: write %.3s(v) for the values themselves, or "
                       "%.3s(abs(v)) for their magnitudes",
                       SLICE_ARGS(name.text), name.text.data + 1, name.text.data + 1);
    foreign_check_unknown(p, name);
    parser_point_at(p, name);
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

// look_up = name "[" conditional "]"
static node *parse_look_up(parser *p, token name, node *table) {
    parser_point_at(p, name);
    if (!parser_accept(p, "["))
        workspace_fail(p->g->w, "'%.*s' is a table: write %.*s[i]", SLICE_ARGS(name.text),
                       SLICE_ARGS(name.text));
    node *i = parse_nested(p, parse_conditional);
    parser_expect(p, "]");
    parser_point_at(p, name);
    return rows_look_up(p->g, table, i, false);
}

static node *resolve_name(parser *p, token name) {
    node *value = map_get(&p->names, name.text, 0);
    if (!value)
        value = bare_scalar(p, name.text);
    if (value && value->op == OP_LOOK_UP && !value->args[1])
        return parse_look_up(p, name, value->args[0]);
    if (value && token_is(p->next, "[")) {
        parser_point_at(p, name);
        workspace_fail(p->g->w, "only a table can be indexed; declare one as in 'code: f32[]', or "
                                "'cache: f32[] per column' for a table of rows");
    }
    if (value)
        return value;
    op_id op;
    if (!find_op(p, name.text, &op))
        fail_unknown(p, name, false);
    parser_point_at(p, name);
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

// A quotient by one is whole, and a power is a quotient only with a minus in its exponent.
static bool may_truncate(const node *n) {
    if (type_is_float(n->type) || (n->op != OP_DIV && n->op != OP_POW))
        return false;
    const node *b = n->args[1];
    if (n->op == OP_DIV)
        return b->op != OP_LITERAL || b->bits != 1;
    return !n->weak &&
           (b->op == OP_NEG ||
            (b->op == OP_LITERAL && types[b->type].kind == KIND_SIGNED && (int64_t)b->bits < 0));
}

static node *apply(parser *p, op_id op, op_domain domain, node *const *args) {
    graph *g = p->g;
    if (ops[op].macro) {
        node shape;
        build_operands(g, op, domain, args, &shape);
        return parse_form(g, ops[op].forms[FOR_ANY].text, op, shape.args, NULL);
    }
    node *n = build_op_in(g, op, domain, args);
    if (!parser_reads_user(p) || !may_truncate(n))
        return n;
    if (n->weak && n->waiting->is_fraction)
        return build_op_in(g, op, TAKES_REALS, args);
    written_quotient *q = workspace_alloc(g->w, 1, sizeof *q);
    *q = (written_quotient){n, g->w->caret, p->quotients};
    p->quotients = q;
    return n;
}

static node *apply_cast(parser *p, node *value, jit_dtype type) {
    value = build_settle(p->g, value, type);
    // Whether a quotient or a truth value was cast decides what may be done with it.
    if (parser_reads_user(p) && !type_is_float(value->type) && type != JIT_BOOL &&
        value->op != OP_LITERAL && (p->quotients || (value->is_truth && type == JIT_I32))) {
        p->kept_casts = true;
        value = graph_intern(p->g,
                             (node){.op = OP_CONVERT,
                                    .type = value->type,
                                    .args = {value},
                                    .bits = type_is_float(type) ? CAST_TO_FLOAT : CAST_TO_INTEGER});
    }
    return build_cast(p->g, value, type);
}

// `to` is the level that was written, if any.
static node *apply_op(parser *p, token name, op_id op, node *const *given, unsigned count,
                      level to) {
    if ((op == OP_MAX || op == OP_MIN) && count == 1 && name.text.size == 3)
        op = op == OP_MAX ? OP_LARGEST : OP_SMALLEST;
    bool takes_level = op_takes_level(op);
    if (to && !takes_level)
        workspace_fail(p->g->w, "only a reduction of one operand, such as sum(v), takes a level");
    if (takes_level && count > op_signature_of(op)->arity)
        workspace_fail(p->g->w,
                       "a reduction takes a level, not an axis: write %.*s(v) for each row, "
                       "%.*s(v, per column), (v, per 128) or (v, per tensor)",
                       SLICE_ARGS(name.text), SLICE_ARGS(name.text));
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
    if (ops[op].role != ROLE_PLAIN && !ops[op].macro)
        return rows_apply(p->g, op, args, to ?: p->g->reducing.level ?: LEVEL_ROW);
    return apply(p, op, op_is_float_spelling(op, name.text) ? TAKES_REALS : ops[op].domain, args);
}

// bitcast = conditional "," type ")"
static node *parse_bitcast(parser *p, token name) {
    node *value = parse_nested(p, parse_conditional);
    parser_expect(p, ",");
    jit_dtype type = p->next.kind == TOKEN_NAME ? parser_type_named(p, p->next) : JIT_NO_DTYPE;
    if (!type)
        parser_expected(p, "a type, such as u32");
    parser_take(p);
    parser_expect(p, ")");
    parser_point_at(p, name);
    return rows_bitcast(p->g, value, type);
}

// call = name "(" (list ("," level)?)? ")"
static node *parse_call(parser *p, token name) {
    if ((slice_is(name.text, "nan") || slice_is(name.text, "nanf")) && parser_accept(p, "\"\"")) {
        parser_expect(p, ")");
        return build_weak_real(p->g, ops[OP_NOT_A_NUMBER].value);
    }
    if (p->is_form && slice_is(name.text, "_poly"))
        return parse_polynomial(p);
    op_id op = OP_COUNT;
    bool function = find_op(p, name.text, &op);
    jit_dtype cast = function ? JIT_NO_DTYPE : parser_type_named(p, name);
    if (!function && !cast)
        fail_unknown(p, name, true);
    if (function && op == OP_BITCAST)
        return parse_bitcast(p, name);

    node *args[MAX_ARITY] = {0};
    unsigned count = 0;
    level to = LEVEL_CONSTANT;
    for (bool more = !token_is(p->next, ")"); more; more = parser_accept(p, ",")) {
        if (count && function && parser_accept_level(p, &to))
            break;
        node *arg = parse_nested(p, parse_conditional);
        if (count++ < MAX_ARITY)
            args[count - 1] = arg;
    }
    parser_expect(p, ")");
    parser_point_at(p, name);
    if (cast && count != 1)
        workspace_fail(p->g->w, "'%.*s' cannot take %u arguments", SLICE_ARGS(name.text), count);
    return cast ? apply_cast(p, args[0], cast) : apply_op(p, name, op, args, count, to);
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
    if (token_is(p->next, ".") || token_is(p->next, "::"))
        t = foreign_take_qualified(p, t);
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
    if (size == 2 && token_is(t, ")"))
        type = parser_type_named(p, lex_after(p->g->w, p->next));
    if (type)
        p->next = lex_after(p->g->w, t);
    return type;
}

static node *apply_sign(parser *p, token sign, op_id op, node *a, node *b) {
    parser_point_at(p, sign);
    if (op == OP_BIT_NOT && a->is_truth && parser_reads_user(p))
        workspace_fail(p->g->w,
                       "'~' on a truth value is 'not' in NumPy, but never zero in C; write "
                       "!a for the opposite, or ~(i32)a for the bits");
    return apply(p, op, ops[op].domain, (node *[MAX_ARITY]){a, b});
}

// unary = ("+" | "-" | "!" | "~" | cast) unary | primary ("**" unary)?
static node *parse_unary(parser *p) {
    token first = p->next;
    jit_dtype cast = accept_cast(p);
    if (cast) {
        node *value = parse_nested(p, parse_unary);
        parser_point_at(p, first);
        return apply_cast(p, value, cast);
    }
    if (parser_accept(p, "+"))
        return parse_nested(p, parse_unary);
    if (parser_accept(p, "-") || parser_accept(p, "!") || parser_accept(p, "~")) {
        op_id op = token_is(first, "-") ? OP_NEG : token_is(first, "!") ? OP_NOT : OP_BIT_NOT;
        return apply_sign(p, first, op, parse_nested(p, parse_unary), NULL);
    }
    node *base = parse_primary(p);
    if (parser_reads_user(p))
        foreign_check_comment(p);
    token sign = p->next;
    if (token_is(sign, "."))
        foreign_take_qualified(p, sign);
    if (!parser_accept(p, "**"))
        return base;
    return apply_sign(p, sign, OP_POW, base, parse_nested(p, parse_unary));
}

// clang-format off
static const uint8_t precedence[OP_COUNT] = {
    [OP_OR] = 1,   [OP_AND] = 2,  [OP_BIT_OR] = 3, [OP_BIT_XOR] = 4, [OP_BIT_AND] = 5,
    [OP_EQ] = 6,   [OP_NE] = 6,   [OP_LT] = 7,     [OP_LE] = 7,      [OP_GT] = 7,
    [OP_GE] = 7,   [OP_SHL] = 8,  [OP_SHR] = 8,    [OP_ADD] = 9,     [OP_SUB] = 9,
    [OP_MUL] = 10, [OP_DIV] = 10, [OP_MOD] = 10};
// clang-format on

static bool is_operator(token t, op_id *op) {
    if (t.kind != TOKEN_NAME)
        return t.kind == TOKEN_SIGN && op_find(t.text, op);
    *op = slice_is(t.text, "and") ? OP_AND : OP_OR;
    return *op == OP_AND || slice_is(t.text, "or");
}

// A word of Python's is one only where no name hides it.
static bool accept_keyword(parser *p, const char *word) {
    if (!token_is_word(p->next, word) || map_get(&p->names, p->next.text, 0))
        return false;
    parser_take(p);
    return true;
}

static term parse_binary(parser *p, int weakest);

static node *parse_negated(parser *p) {
    return parse_binary(p, precedence[OP_AND] + 1).value;
}

// binary = ("not" binary | unary) (operator binary)*, with C's precedence
static term parse_binary(parser *p, int weakest) {
    token first = p->next;
    term left = {weakest <= precedence[OP_AND] + 1 && accept_keyword(p, "not")
                     ? apply_sign(p, first, OP_NOT, parse_nested(p, parse_negated), NULL)
                     : parse_unary(p),
                 false};
    op_id op;
    while (is_operator(p->next, &op) && precedence[op] >= weakest) {
        token sign = parser_take(p);
        term right = parse_binary(p, precedence[op] + 1);
        if (parser_reads_user(p))
            foreign_check_operator(p, sign, op, left, right);
        left = (term){apply_sign(p, sign, op, left.value, right.value), op_is_comparison(op)};
    }
    return left;
}

// conditional = binary ("?" conditional ":" conditional | "if" binary "else" conditional)?
static node *parse_conditional(parser *p) {
    node *first = parse_binary(p, 1).value, *condition = first, *if_true = first;
    token sign = p->next;
    if (parser_accept(p, "?")) {
        if_true = parse_nested(p, parse_conditional);
        parser_expect(p, ":");
    } else if (token_is_word(sign, "if")) {
        parser_take(p);
        condition = parse_binary(p, 1).value;
        if (!token_is_word(p->next, "else"))
            parser_expected(p, "'else'");
        parser_take(p);
    } else {
        return first;
    }
    node *if_false = parse_nested(p, parse_conditional);
    parser_point_at(p, sign);
    return BUILD(p->g, OP_SELECT, condition, if_true, if_false);
}

// update = name operator "=" conditional. Takes it, if it is next.
static bool accept_update(parser *p) {
    token name = p->next;
    if (name.kind != TOKEN_NAME)
        return false;
    token sign = lex_after(p->g->w, name);
    op_id op;
    if (sign.kind != TOKEN_SIGN || sign.text.data[sign.text.size] != '=' ||
        !op_find(sign.text, &op) || (precedence[op] <= precedence[OP_AND] && op != OP_POW) ||
        op_is_comparison(op))
        return false;
    node *before = resolve_name(p, name);
    p->next = lex(p->g->w, sign.text.data + sign.text.size + 1);
    parser_bind(p, name.text, apply_sign(p, sign, op, before, parse_conditional(p)));
    return true;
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

// assignment = targets list. Takes it, if it is next.
static bool accept_assignment(parser *p) {
    slice names[MAX_LIST];
    unsigned count = accept_targets(p, names);
    if (!count)
        return false;
    token first = p->next;
    node *value = parse_list(p);
    unsigned given = value->op == OP_TUPLE ? value->arity : 1;
    parser_point_at(p, first);
    if (given != count)
        workspace_fail(p->g->w, "this gives %u value%s, for %u name%s", given,
                       given == 1 ? "" : "s", count, count == 1 ? "" : "s");
    for (unsigned i = 0; i < count; i++)
        parser_bind(p, names[i], count == 1 ? value : value->items[i]);
    return true;
}

// body = ((assignment | update) ";")* "return"? list ";"?
node *parse_body(parser *p) {
    while (accept_assignment(p) || (parser_reads_user(p) && accept_update(p)))
        if (!parser_accept(p, ";"))
            parser_expected(p, "';' and then the kernel's result");
    if (parser_reads_user(p) && !accept_keyword(p, "return"))
        foreign_check_statement(p);
    token first = p->next;
    node *value = parse_list(p);
    parser_accept(p, ";");
    parser_point_at(p, first);
    return value;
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

node *parse_in_place_of(graph *g, const node *shape, const char *text) {
    return build_convert(g, parse_form(g, text, shape->op, shape->args, NULL), shape->type);
}
