#include "expr/lengths.h"

#include "expr/build.h"
#include "expr/parse.h"
#include "expr/rows.h"

// A node has its own length if an input's row, or a cut or joined one, reaches it. Nodes that must
// have one length are in one set. Any other node, such as column(), is built once for each length
// that it is used with.
typedef struct {
    draft *k;
    node_order order;
    uint32_t *parent; // by position; the two after the last stand for long and short
    bool *has_length;
    uint32_t *reduced; // from 1: for a value with no columns, the operand that it was reduced from
    uint8_t *wanted;   // a bit for each length
    node *(*copies)[2];
} settling;

static uint32_t position_of(const settling *s, const node *n) {
    return s->order.position[n->id];
}

static uint32_t root_of(const settling *s, uint32_t at) {
    while (s->parent[at] != at)
        at = s->parent[at] = s->parent[s->parent[at]];
    return at;
}

static void unite(const settling *s, uint32_t a, uint32_t b) {
    a = root_of(s, a), b = root_of(s, b);
    if (a != b && a >= s->order.count && b >= s->order.count)
        workspace_fail(&s->k->w, "rows of different lengths meet here: halves and pairs give rows "
                                 "half as long, and concat and interleave take those; a kernel may "
                                 "have only these two lengths");
    s->parent[a < b ? a : b] = a < b ? b : a;
}

static void find_lengths(settling *s) {
    uint32_t count = (uint32_t)s->order.count;
    for (uint32_t i = 0; i < count + 2; i++)
        s->parent[i] = i;
    for (uint32_t i = 0; i < count; i++) {
        const node *n = s->order.nodes[i];
        op_role role = ops[n->op].role;
        bool changes = role == ROLE_CUT || role == ROLE_JOIN, varies = level_has_columns(n->level);
        s->k->has_two_lengths |= changes;
        s->has_length[i] = changes || (n->op == OP_INPUT && varies);
        if (changes)
            unite(s, i, count + (role == ROLE_CUT));
        for (unsigned a = 0; a < n->arity; a++) {
            uint32_t at = position_of(s, n->args[a]);
            if (!varies)
                s->reduced[i] = s->reduced[i] ?: s->has_length[at] ? at + 1 : s->reduced[at];
            else if (s->has_length[at])
                unite(s, at, changes ? count + (role == ROLE_JOIN) : i);
            s->has_length[i] |= varies && s->has_length[at];
        }
    }
}

// The length that the node has, where it is used with `around`.
static bool is_short(const settling *s, uint32_t at, bool around) {
    at = s->reduced[at] ? s->reduced[at] - 1 : at;
    return s->has_length[at] ? root_of(s, at) == s->order.count + 1 : around;
}

static bool is_operand_short(const settling *s, const node *n, unsigned a, bool own) {
    op_role role = ops[n->op].role;
    return is_short(s, position_of(s, n->args[a]), role == ROLE_JOIN || (role != ROLE_CUT && own));
}

static node *expand(graph *g, const node *n) {
    const op_info *op = &ops[n->op];
    extent outer = g->reducing;
    g->reducing = (extent){op->role == ROLE_ALONG ? LEVEL_ROW : n->level, node_domain(n).is_short};
    bool own_form = !type_is_float(n->args[0]->type) && op->forms[FOR_INTEGER].kind;
    node *value = parse_in_place_of(g, n, op->forms[own_form ? FOR_INTEGER : FOR_ANY].text);
    g->reducing = outer;
    return value;
}

// v, if the node is the sum of exp(v - max(v)) over just what that maximum takes in.
static const node *shifted_sum_of(const node *n) {
    const node *e = n->op == OP_SUM ? n->args[0] : n;
    const node *difference = e != n && e->op == OP_EXP ? e->args[0] : NULL;
    if (!difference || difference->op != OP_SUB)
        return NULL;
    const node *top = difference->args[1];
    return top->op == OP_LARGEST && top->args[0] == difference->args[0] && top->level == n->level
               ? top->args[0]
               : NULL;
}

// Softmax as people spell it reads a row once for its maximum and its sum.
static node *copy_idiom(const settling *s, const node *n, bool own) {
    graph *g = &s->k->g;
    bool divides =
        n->op == OP_DIV && n->args[1]->level == LEVEL_ROW && n->args[1]->args[0] == n->args[0];
    const node *written = shifted_sum_of(divides ? n->args[1] : n);
    if (!written)
        return NULL;
    uint32_t at = position_of(s, written);
    node *v = s->copies[at][is_short(s, at, own)];
    if (divides)
        return rows_apply(g, OP_SOFTMAX, (node *[MAX_ARITY]){v}, LEVEL_ROW);
    extent over = {node_domain(n).level, v->is_short};
    node *top = rows_reduce(g, OP_TOP, v, NULL, over, n->level);
    // The factor is 1. It brings in the maximum's slope, and NaN where that is infinite.
    return BUILD(g, OP_MUL, rows_reduce(g, OP_SUM_EXP, v, NULL, over, n->level),
                 BUILD(g, OP_EXP, BUILD(g, OP_SUB, BUILD(g, OP_DETACH, top), top)));
}

static void note_values_needed(draft *k, const node *n) {
    level over = node_domain(n).level;
    k->needs_columns |= level_has_columns(over) && !level_has_columns(n->level);
    k->needs_rows |= level_has_rows(over) && !level_has_rows(n->level);
}

static node *copy(const settling *s, const node *n, bool own) {
    graph *g = &s->k->g;
    node *args[MAX_ARITY] = {0}, *idiom = copy_idiom(s, n, own);
    if (idiom)
        return idiom;
    for (unsigned a = 0; a < n->arity; a++)
        args[a] = s->copies[position_of(s, n->args[a])][is_operand_short(s, n, a, own)];
    if (n->op == OP_INPUT) {
        s->k->input_forms[n->bits].is_short = own && level_has_columns(n->level);
        return draft_input(s->k, n->bits);
    }
    if (n->op == OP_COLUMN || n->op == OP_COLUMNS)
        return rows_position(g, n->op, (extent){n->level, own});
    if (ops[n->op].needs_values)
        note_values_needed(s->k, n);
    if (node_reduces(n) || ops[n->op].role == ROLE_ALONG)
        return rows_apply(g, n->op, args, ops[n->op].role == ROLE_ALONG ? LEVEL_ROW : n->level);
    node shape = *n;
    shape.is_short = own && level_has_columns(n->level);
    return build_like(g, &shape, args);
}

static void copy_all(settling *s) {
    draft *k = s->k;
    for (size_t i = 0; i < k->output_count; i++) {
        uint32_t at = position_of(s, k->results[i]);
        s->wanted[at] |= 1 << is_short(s, at, false);
    }
    for (size_t i = s->order.count; i-- > 0;)
        for (unsigned own = 0; own < 2; own++) {
            const node *n = s->order.nodes[i];
            for (unsigned a = 0; s->wanted[i] >> own & 1 && a < n->arity; a++)
                s->wanted[position_of(s, n->args[a])] |= 1 << is_operand_short(s, n, a, own);
        }
    for (size_t i = 0; i < s->order.count; i++)
        for (unsigned own = 0; own < 2; own++)
            if (s->wanted[i] >> own & 1)
                s->copies[i][own] = copy(s, s->order.nodes[i], own);
    for (size_t i = 0; i < k->output_count; i++) {
        uint32_t at = position_of(s, k->results[i]);
        k->results[i] = s->copies[at][is_short(s, at, false)];
        k->output_forms[i].is_short =
            k->results[i]->is_short && level_has_columns(k->results[i]->level);
    }
}

static node *keep_as_it_is(graph *g, node *shape, jit_dtype type) {
    (void)g, (void)shape, (void)type;
    return NULL;
}

void lengths_settle(draft *k) {
    static const graph_rules rules = {keep_as_it_is, MAX_DERIVED_NODES, expand};
    if (!k->g.looks_along_rows)
        return;
    workspace *w = &k->w;
    const char *source = w->source;
    w->source = NULL; // what goes wrong here belongs to no one place in the text
    node_order order = graph_order(&k->g, k->results, k->output_count);
    settling s = {k,
                  order,
                  workspace_alloc(w, order.count + 2, sizeof *s.parent),
                  workspace_alloc(w, order.count, sizeof *s.has_length),
                  workspace_alloc(w, order.count, sizeof *s.reduced),
                  workspace_alloc(w, order.count, sizeof *s.wanted),
                  workspace_alloc(w, order.count, sizeof *s.copies)};
    find_lengths(&s);
    k->g = (graph){.w = w, .rules = &rules, .real = k->g.real};
    copy_all(&s);
    w->source = source;
}
