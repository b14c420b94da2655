#include "expr/foreign.h"

#include <string.h>

static bool is_among(slice word, const char *list) {
    for (slice rest = slice_of(list), each; slice_next(&rest, ' ', &each);)
        if (slices_equal(word, each))
            return true;
    return false;
}

static bool is_operand(const parser *p, token t) {
    if (t.kind != TOKEN_NAME)
        return t.kind == TOKEN_INTEGER || t.kind == TOKEN_REAL;
    op_id op;
    return map_get(&p->names, t.text, 0) || (p->is_bare && is_among(t.text, "alpha beta scalar")) ||
           (op_find(t.text, &op) && !ops[op].parameters);
}

static bool is_module(token t) {
    return is_among(t.text, "np numpy torch F math std");
}

// Passes over what may stand before an operand's own word: a cast, or the names of modules.
static token skip_prefix(token t) {
    token word = lex_after(NULL, t);
    if (token_is(t, "(") && type_named(word.text)) {
        while (word.kind == TOKEN_NAME)
            word = lex_after(NULL, word);
        return token_is(word, ")") ? lex_after(NULL, word) : t;
    }
    for (bool more = is_module(t); more && is_among(word.text, ". ::"); word = lex_after(NULL, t))
        t = lex_after(NULL, word);
    return t;
}

// A function's name before its bracket.
static bool leads_to_operand(token t) {
    op_id op;
    return t.kind == TOKEN_NAME && token_is(lex_after(NULL, t), "(") &&
           (op_find(t.text, &op) || type_named(t.text));
}

// Whether the rest of the line, or of its statement, is an expression whose names are all known.
static bool reads_as_expression(parser *p, const char *from) {
    const char *line = workspace_copy(p->g->w, (slice){from, strcspn(from, "\r\n")});
    bool after_operand = false, any = false;
    for (token t = lex(NULL, line + (*line == '=')); t.kind != TOKEN_END; t = lex_after(NULL, t)) {
        t = after_operand ? t : skip_prefix(t);
        if (after_operand) {
            if (is_among(t.text, "; }"))
                return true;
            if (!is_among(t.text, ") , ? : + - * / % ** < <= > >= == != && || & | ^ << >> and or "
                                  "if else"))
                return false;
            after_operand = token_is(t, ")");
        } else if (is_operand(p, t) && !leads_to_operand(t)) {
            after_operand = any = true;
        } else if (!leads_to_operand(t) && !is_among(t.text, "( + - ! ~")) {
            return false;
        }
    }
    return any;
}

void foreign_check_comment(parser *p) {
    const char *at = p->taken_end + strspn(p->taken_end, " \t");
    if (at[0] != '/' || at[1] != '/' || !reads_as_expression(p, at + 2))
        return;
    p->g->w->caret = at;
    workspace_fail(p->g->w,
                   "'//' starts a comment in C, and divides in Python; write div_floor(a, b) for "
                   "integers or floor(a/b) for floats, or start the comment with '#'");
}

void foreign_check_statement(parser *p) {
    token first = p->next;
    if (first.kind != TOKEN_NAME || map_get(&p->names, first.text, 0))
        return;
    token name = first;
    while (lex_after(NULL, name).kind == TOKEN_NAME)
        name = lex_after(NULL, name);
    if (name.text.data == first.text.data)
        return;
    parser_point_at(p, first);
    if (is_among(first.text, "def lambda"))
        workspace_fail(p->g->w, "write the expression alone, such as 'x*x', or a definition, such "
                                "as 'f(x: f16) -> f16 { x*x }'");
    int size = (int)MIN(name.text.size, 60);
    if (token_is(lex_after(NULL, name), "="))
        workspace_fail(p->g->w,
                       "a name is not declared; write '%.*s = ...;', with a cast such as (f32) if "
                       "its type should change",
                       size, name.text.data);
}

void foreign_check_unknown(parser *p, token name) {
    static const char *const spellings[][2] = {
        {"True true", "1"},
        {"False false", "0"},
        {"power", "pow(a, b) or a**b"},
        {"mod", "a - b*floor(a/b), or a % b for the sign of a"},
        {"floor_divide", "div_floor(a, b) for integers, or floor(a/b) for floats"},
        {"add sub subtract mul multiply div divide true_divide negative", "+, -, * or /"},
        {"logical_and logical_or logical_not", "&&, || or !"},
        {"clamp_min clamp_max", "max(a, b) or min(a, b)"},
        {"log_sigmoid", "logsigmoid(x)"},
        {"to astype type static_cast", "a cast, such as (f32)x"},
        {"if", "c ? a : b"},
        {"axis dim keepdim keepdims",
         "a level, as in sum(v), sum(v, per column) or sum(v, per tensor)"},
        {"std", "sqrt(var(v)), which divides by the count"},
    };
    parser_point_at(p, name);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (is_among(name.text, spellings[i][0]))
            workspace_fail(p->g->w, "there is no '%.*s'; write %s", SLICE_ARGS(name.text),
                           spellings[i][1]);
}

// Libraries differ on most functions of several operands, and on a few of one. Their reductions
// take in the whole tensor, where ours take in a row.
static bool means_the_same(op_id op, slice name) {
    return (op_signature_of(op)->arity <= 1 && ops[op].role == ROLE_PLAIN && op != OP_ROUND &&
            op != OP_SIGN && op != OP_FREXP && op != OP_MODF) ||
           is_among(name,
                    "where minimum maximum clamp atan2 arctan2 hypot softplus elu leaky_relu");
}

token foreign_take_qualified(parser *p, token first) {
    workspace *w = p->g->w;
    token name = first;
    while (parser_accept(p, ".") || parser_accept(p, "::")) {
        if (p->next.kind != TOKEN_NAME)
            parser_expected(p, "a function's name");
        name = parser_take(p);
    }
    op_id op;
    if (!op_find(name.text, &op) || !op_is_listed(op)) {
        foreign_check_unknown(p, name);
        if (type_named(name.text))
            workspace_fail(w, "write a cast as %s(x)", types[type_named(name.text)].name);
        workspace_fail(
            w,
            "there are no methods or modules, and no function '%.*s'; `hipjit ops` lists them all",
            (int)MIN(name.text.size, 60), name.text.data);
    }
    if (!map_get(&p->names, first.text, 0) && !map_get(&p->names, name.text, 0) &&
        is_module(first) && means_the_same(op, name.text))
        return name;
    parser_point_at(p, first);
    if (op == OP_ROUND)
        workspace_fail(w, "write rint(x) for ties to even, as in Python, or round(x) as in C");
    if (op_takes_level(op))
        workspace_fail(w, "write %.*s(v) for each row, or %.*s(v, per tensor) for all of v",
                       SLICE_ARGS(name.text), SLICE_ARGS(name.text));
    if (op == OP_REMAINDER)
        workspace_fail(w, "write a - b*floor(a/b) as in NumPy, or remainder(a, b) as in C");
    workspace_fail(w,
                   "there are no methods or modules; write %.*s%s%s%s, which `hipjit ops` defines",
                   SLICE_ARGS(name.text), ops[op].parameters ? "(" : "", ops[op].parameters ?: "",
                   ops[op].parameters ? ")" : "");
}

// Python chains comparisons, binds them more loosely than bit operators, and has `and` and `or`
// give one of their operands.
void foreign_check_operator(parser *p, token sign, op_id op, term a, term b) {
    workspace *w = p->g->w;
    parser_point_at(p, sign);
    bool truths = a.value->is_truth && b.value->is_truth;
    if (sign.kind == TOKEN_NAME && !truths)
        workspace_fail(w,
                       "on numbers, Python's '%.*s' gives one of them; write %s for that, or "
                       "a %s b for 1 or 0",
                       SLICE_ARGS(sign.text), op == OP_AND ? "a ? b : a" : "a ? a : b",
                       ops[op].names);
    if (!a.compares && !b.compares)
        return;
    if (op_is_comparison(op))
        workspace_fail(w, "comparisons chain in Python but not in C; write a < b && b < c for the "
                          "chain, or (a < b) < c as in C");
    if (op >= OP_BIT_AND && op <= OP_BIT_XOR && !truths)
        workspace_fail(w,
                       "C compares before '%s', and Python after it; write (a %s b) == c, or "
                       "a %s (b == c)",
                       ops[op].names, ops[op].names, ops[op].names);
}
