#include "expr/views.h"

#include "expr/build.h"
#include "expr/lower.h"
#include "expr/rows.h"

#include <string.h>

// A value of the long row is built once for each part of it that is used: either half, or the even
// or odd columns. Any other is built once, as the whole.
typedef enum { WHOLE, FIRST_HALF, SECOND_HALF, EVENS, ODDS, PART_COUNT } part;

typedef struct {
    draft *k;
    graph *g;
    node_order order;
    part usual;   // the first part of the kernel's first cut, or WHOLE if it has none
    part *joined; // by position: the first part of the concat or interleave that it comes from
    uint8_t *wanted;
    node *(*copies)[PART_COUNT];
} cutting;

static uint32_t position_of(const cutting *c, const node *n) {
    return c->order.position[n->id];
}

static bool is_second(part p) {
    return p == SECOND_HALF || p == ODDS;
}

static bool is_of_pairs(part p) {
    return p >= EVENS;
}

static part first_part_of(op_id op) {
    return op == OP_HALVES || op == OP_CONCAT ? FIRST_HALF : EVENS;
}

static bool is_long(const cutting *c, extent e) {
    return c->usual && level_has_columns(e.level) && !e.is_short;
}

static part part_of(const cutting *c, const node *n, part p) {
    return is_long(c, node_extent(n)) ? p : WHOLE;
}

// How a long row is cut where it is stored or reduced whole.
static part cut_for(const cutting *c, const node *n) {
    return c->joined[position_of(c, n)] ?: c->usual;
}

static node *copy_of(const cutting *c, const node *n, part p) {
    return c->copies[position_of(c, n)][part_of(c, n, p)];
}

static _Noreturn void fail_mixed(const cutting *c) {
    workspace_fail(c->g->w, "a row that concat makes can be cut only into halves, and one that "
                            "interleave makes only into pairs; nor can two such rows be combined");
}

static void find_cuts(cutting *c) {
    for (size_t i = 0; i < c->order.count; i++) {
        const node *n = c->order.nodes[i];
        op_role role = ops[n->op].role;
        if (role == ROLE_CUT || role == ROLE_JOIN)
            c->usual = c->usual ?: first_part_of(n->op);
        c->joined[i] = role == ROLE_JOIN ? first_part_of(n->op) : WHOLE;
        for (unsigned a = 0; a < n->arity && level_has_columns(n->level) && !n->is_short; a++) {
            part from = c->joined[position_of(c, n->args[a])];
            if (from && c->joined[i] && from != c->joined[i])
                fail_mixed(c);
            c->joined[i] = c->joined[i] ?: from;
        }
    }
}

// Whether the reduction takes in both parts of a long row, and not each by itself.
static bool merges_parts(const cutting *c, const node *n, part p) {
    return node_reduces(n) && is_long(c, node_domain(n)) &&
           (!level_has_columns(n->level) || (is_of_pairs(p) && n->level != LEVEL_COLUMN));
}

static void want(const cutting *c, const node *n, part p) {
    c->wanted[position_of(c, n)] |= 1 << part_of(c, n, p);
}

static part merged_cut(const cutting *c, const node *n, part p) {
    return p ? EVENS : cut_for(c, n->args[0]);
}

static void want_operands(const cutting *c, const node *n, part p) {
    if (ops[n->op].role == ROLE_JOIN && p - is_second(p) != first_part_of(n->op))
        fail_mixed(c);
    for (unsigned a = 0; a < n->arity; a++) {
        if (ops[n->op].role == ROLE_CUT) {
            want(c, n->args[a], first_part_of(n->op) + n->bits);
        } else if (merges_parts(c, n, p)) {
            want(c, n->args[a], merged_cut(c, n, p));
            want(c, n->args[a], merged_cut(c, n, p) + 1);
        } else if (n->op != OP_LOOK_UP || a) {
            want(c, n->args[a], p);
        }
    }
}

static node *integer(const cutting *c, int64_t value) {
    return graph_integer(c->g, (uint64_t)value, JIT_I64);
}

// The level that groups of a long row have in one of its parts.
static level level_in(const cutting *c, level l, part p) {
    if (!p || !level_group_bits(l))
        return l;
    if (!is_of_pairs(p))
        c->k->column_multiple |= (1U << level_group_bits(l)) - 1;
    return is_of_pairs(p) ? l - 1 : l;
}

static node *column_in(const cutting *c, level l, part p) {
    graph *g = c->g;
    node *column =
        rows_position(g, OP_COLUMN, (extent){is_of_pairs(p) && l > LEVEL_ELEMENT ? l - 1 : l});
    if (p == SECOND_HALF)
        return BUILD(g, OP_ADD, column, rows_position(g, OP_COLUMNS, (extent){0}));
    if (!is_of_pairs(p))
        return column;
    return BUILD(g, OP_ADD, BUILD(g, OP_MUL, column, integer(c, 2)),
                 integer(c, p == ODDS && !level_group_bits(l)));
}

static node *columns_of(const cutting *c, bool is_short) {
    node *columns = rows_position(c->g, OP_COLUMNS, (extent){0});
    return c->usual && !is_short ? BUILD(c->g, OP_MUL, columns, integer(c, 2)) : columns;
}

static node *low_bits(graph *g, node *column, int mask) {
    return BUILD(g, OP_BIT_AND, build_convert(g, column, JIT_I32), graph_integer(g, mask, JIT_I32));
}

static node *typed(graph *g, op_id op, jit_dtype type, node *a, node *b) {
    return graph_intern(g, (node){.op = op, .type = type, .args = {a, b}, .bits = FOR_ANY});
}

// Four neighbours share one call of the generator.
static node *random_bits(const cutting *c, const node *n, part p) {
    graph *g = c->g;
    node *seed = copy_of(c, n->args[0], p), *first = column_in(c, level_of_groups(2), p);
    if (n->args[0]->level != LEVEL_ROW) {
        node *row = rows_position(g, OP_ROW, (extent){0});
        first = BUILD(g, OP_ADD, BUILD(g, OP_MUL, row, columns_of(c, n->is_short)), first);
    }
    node *slot = low_bits(g, column_in(c, LEVEL_ELEMENT, is_of_pairs(p) ? p : WHOLE), 3);
    return typed(g, OP_WORD, JIT_U32, typed(g, OP_WORDS, TYPE_WORDS, seed, first), slot);
}

// The `bits` of a node that reads or writes this part of the operand.
static uint64_t view_of(const cutting *c, size_t operand, part p) {
    draft *k = c->k;
    bool is_input = operand < k->input_count;
    operand_form *form =
        is_input ? &k->input_forms[operand] : &k->output_forms[operand - k->input_count];
    jit_dtype type = (is_input ? k->inputs[operand] : k->outputs[operand - k->input_count]).dtype;
    unsigned bits = level_group_bits(form->level) + type_is_paired(type);
    form->cuts |= !p ? 0 : is_of_pairs(p) ? CUT_IN_PAIRS : CUT_IN_HALVES;
    operand_view v = {.operand = (uint8_t)operand,
                      .up_bits = is_of_pairs(p) && !bits,
                      .down_bits = (uint8_t)level_group_bits(level_in(c, level_of_groups(bits), p)),
                      .is_second_half = p == SECOND_HALF};
    size_t at = 0;
    while (at < k->view_count && memcmp(&k->views[at], &v, sizeof v) != 0)
        at++;
    k->view_count += at == k->view_count;
    k->views[at] = v;
    return 2 * at + (v.up_bits && p == ODDS);
}

static node *read_view(const cutting *c, const node *input, node *address, part p) {
    graph *g = c->g;
    bool is_paired = type_is_paired(input->type);
    level own = address ? LEVEL_ELEMENT : level_in(c, input->level, p);
    node *v = graph_intern(g, (node){.op = OP_VIEW,
                                     .args = {address},
                                     .bits = view_of(c, input->bits, p),
                                     .type = is_paired ? JIT_U8 : input->type,
                                     .level = own});
    if (!is_paired)
        return v;
    node *odd = low_bits(g, column_in(c, LEVEL_ELEMENT, is_of_pairs(p) ? p : WHOLE), 1);
    node *shifted =
        BUILD(g, OP_SHR, build_widen(g, v), BUILD(g, OP_MUL, odd, build_weak_integer(g, 4)));
    return graph_intern(
        g, (node){.op = OP_BITCAST, .type = input->type, .args = {low_bits(g, shifted, 15)}});
}

static node *table_fact(graph *g, size_t operand, unsigned fact) {
    return graph_intern(g, (node){.op = OP_TABLE_FACT,
                                  .type = JIT_I64,
                                  .level = LEVEL_TENSOR,
                                  .bits = operand * FACT_COUNT + fact});
}

static node *is_in_table(graph *g, size_t operand, node *i) {
    return BUILD(g, OP_LT, build_convert(g, i, JIT_U64),
                 build_convert(g, table_fact(g, operand, FACT_LENGTH), JIT_U64));
}

static node *address_in_table(graph *g, size_t operand, node *i) {
    return BUILD(g, OP_ADD, table_fact(g, operand, FACT_ADDRESS),
                 BUILD(g, OP_MUL, i, table_fact(g, operand, FACT_STEP)));
}

// Zero where the table has no such row.
static node *row_address(const cutting *c, size_t operand, node *i) {
    return BUILD(c->g, OP_SELECT, is_in_table(c->g, operand, i), address_in_table(c->g, operand, i),
                 integer(c, 0));
}

static node *look_up(const cutting *c, const node *n, part p) {
    graph *g = c->g;
    const node *table = n->args[0];
    node *i = copy_of(c, n->args[1], p), *is_there = is_in_table(g, table->bits, i);
    node *value = build_widen(
        g, table->level == LEVEL_COLUMN
               ? read_view(c, table, row_address(c, table->bits, i), p)
               : typed(g, OP_READ, table->type, address_in_table(g, table->bits, i), is_there));
    if (n->bits || !type_is_float(value->type))
        return value;
    return BUILD(g, OP_SELECT, is_there, value, graph_real(g, __builtin_nan(""), value->type));
}

// The two parts of a long row are combined element by element, and then reduced as one.
static node *reduce_merged(const cutting *c, const node *n, part p) {
    graph *g = c->g;
    part first = merged_cut(c, n, p);
    node *a = copy_of(c, n->args[0], first), *b = copy_of(c, n->args[0], first + 1), *second = NULL;
    extent over = {level_in(c, node_domain(n).level, first)};
    level to = level_in(c, n->level, first);
    // Neighbours share their group's value, which counts once.
    bool is_one = is_of_pairs(first) && level_group_bits(node_domain(n).level);
    if (n->op == OP_TOP_PLACE) {
        node *takes_b = BUILD(g, OP_OR, BUILD(g, OP_GT, b, a),
                              BUILD(g, OP_GT, BUILD(g, OP_IS_NAN, b), BUILD(g, OP_IS_NAN, a)));
        second = BUILD(g, OP_SELECT, takes_b, copy_of(c, n->args[1], first + 1),
                       copy_of(c, n->args[1], first));
        a = BUILD(g, OP_SELECT, takes_b, b, a);
    } else if (n->op == OP_SUM_EXP) {
        second = is_one ? NULL : b;
    } else if (!is_one) {
        a = BUILD(g, n->op == OP_SUM ? OP_ADD : OP_MAX, a, b);
    }
    if (to == over.level && n->op != OP_SUM_EXP)
        return second ?: a;
    return rows_reduce(g, n->op, a, second, over, to);
}

static node *copy(const cutting *c, const node *n, part p) {
    node *args[MAX_ARITY] = {0};
    if (ops[n->op].role == ROLE_CUT)
        return copy_of(c, n->args[0], first_part_of(n->op) + n->bits);
    if (merges_parts(c, n, p))
        return reduce_merged(c, n, p);
    if (n->op == OP_LOOK_UP)
        return look_up(c, n, p);
    for (unsigned a = 0; a < n->arity; a++)
        args[a] = copy_of(c, n->args[a], p);
    if (node_reduces(n))
        return rows_reduce(c->g, n->op, args[0], args[1],
                           (extent){level_in(c, node_domain(n).level, p)},
                           level_in(c, n->level, p));
    // clang-format off
    switch (n->op) {
    case OP_INPUT:       return read_view(c, n, NULL, p);
    case OP_COLUMN:      (void)level_in(c, n->level, p); return column_in(c, n->level, p);
    case OP_COLUMNS:     return columns_of(c, n->is_short);
    case OP_RANDOM_BITS: return random_bits(c, n, p);
    case OP_CONCAT:
    case OP_INTERLEAVE:  return args[is_second(p)];
    default:             return build_like(c->g, n, args);
    }
    // clang-format on
}

// Two 4-bit values make a byte, which is stored for each group of two.
static node *paired_in_bytes(draft *k, size_t output) {
    graph *g = &k->g;
    node *result = k->results[output], *v = result->op == OP_SCATTER ? result->args[0] : result;
    extent own = {LEVEL_ELEMENT, k->output_forms[output].is_short};
    node *code = graph_intern(g, (node){.op = OP_BITCAST,
                                        .type = JIT_I32,
                                        .args = {lower_for_store(g, v, k->outputs[output].dtype)}});
    node *odd = low_bits(g, rows_position(g, OP_COLUMN, own), 1);
    node *placed =
        BUILD(g, OP_SHL, low_bits(g, code, 15), BUILD(g, OP_MUL, odd, build_weak_integer(g, 4)));
    node *byte = rows_reduce(g, OP_SUM, placed, NULL, own, level_of_groups(1));
    return result->op == OP_SCATTER ? rows_scatter(g, byte, result->args[1]) : byte;
}

static bool is_output_long(const cutting *c, size_t output) {
    const operand_form *form = &c->k->output_forms[output];
    return is_long(c, (extent){form->level, form->is_short});
}

static void add_stores(const cutting *c, size_t output, const node *result, node **stores) {
    draft *k = c->k;
    size_t operand = k->input_count + output;
    jit_dtype type = k->outputs[output].dtype;
    level own = k->output_forms[output].level + type_is_paired(type);
    part first = is_output_long(c, output) ? cut_for(c, result) : WHOLE;
    bool both = first && !(is_of_pairs(first) && level_group_bits(own));
    for (part p = first; p <= first + both; p++) {
        node *v = copy_of(c, result, p);
        node *address = result->op == OP_SCATTER ? row_address(c, operand, v->args[1]) : NULL;
        stores[k->result_count++] =
            graph_intern(c->g, (node){.op = OP_STORE,
                                      .args = {address ? v->args[0] : v, address},
                                      .bits = view_of(c, operand, p),
                                      .type = type_is_paired(type) ? JIT_U8 : type,
                                      .level = level_in(c, own, p)});
    }
}

static void copy_all(cutting *c, node *const *results) {
    for (size_t i = 0; i < c->k->output_count; i++) {
        want(c, results[i], cut_for(c, results[i]));
        want(c, results[i], cut_for(c, results[i]) + 1);
    }
    for (size_t i = c->order.count; i-- > 0;)
        for (part p = WHOLE; p < PART_COUNT; p++)
            if (c->wanted[i] >> p & 1)
                want_operands(c, c->order.nodes[i], p);
    for (size_t i = 0; i < c->order.count; i++)
        for (part p = WHOLE; p < PART_COUNT; p++)
            if (c->wanted[i] >> p & 1)
                c->copies[i][p] = copy(c, c->order.nodes[i], p);
    for (size_t i = 0; i < c->k->output_count; i++)
        add_stores(c, i, results[i], c->k->results);
}

static bool has_levels(const draft *k) {
    bool any = k->g.looks_along_rows || k->has_two_lengths;
    for (size_t i = 0; i < k->input_count; i++)
        any |= k->input_forms[i].level != LEVEL_ELEMENT || k->input_forms[i].is_table ||
               type_is_paired(k->inputs[i].dtype);
    for (size_t i = 0; i < k->output_count; i++)
        any |= k->output_forms[i].level != LEVEL_ELEMENT || type_is_paired(k->outputs[i].dtype);
    return any;
}

// Zero gradients for the other part of a cut are -0, which a sum can leave out.
static node *drop_zeros(graph *g, node *shape, jit_dtype type) {
    (void)g, (void)type;
    for (int i = 0; shape->op == OP_ADD && i < 2; i++)
        if (node_is_real(shape->args[i], 0) && shape->args[i]->bits)
            return shape->args[1 - i];
    return NULL;
}

void views_settle(draft *k) {
    static const graph_rules rules = {drop_zeros, MAX_DERIVED_NODES};
    k->result_count = k->output_count;
    if (!has_levels(k))
        return;
    workspace *w = &k->w;
    w->source = NULL;
    node *results[JIT_MAX_TENSORS];
    for (size_t i = 0; i < k->output_count; i++)
        results[i] = type_is_paired(k->outputs[i].dtype) ? paired_in_bytes(k, i) : k->results[i];
    node_order order = graph_order(&k->g, results, k->output_count);
    cutting c = {.k = k,
                 .g = &k->g,
                 .order = order,
                 .joined = workspace_alloc(w, order.count, sizeof *c.joined),
                 .wanted = workspace_alloc(w, order.count, sizeof *c.wanted),
                 .copies = workspace_alloc(w, order.count, sizeof *c.copies)};
    find_cuts(&c);
    // A gradient may have both lengths among its operands, and yet cut nothing itself.
    c.usual = c.usual ?: k->has_two_lengths ? FIRST_HALF : WHOLE;
    k->g = (graph){.w = w, .rules = &rules, .real = k->g.real};
    k->result_count = 0;
    copy_all(&c, results);
}
