#include "expr/rows.h"

#include "expr/build.h"

static node *integer(graph *g, int64_t value) {
    return graph_integer(g, (uint64_t)value, JIT_I64);
}

node *rows_position(graph *g, op_id op, extent of) {
    bool has_length = op == OP_COLUMN || op == OP_COLUMNS;
    level own = op == OP_ROW                      ? LEVEL_ROW
                : op == OP_SLOT                   ? LEVEL_ELEMENT
                : op != OP_COLUMN                 ? LEVEL_TENSOR
                : level_group_bits(of.level) != 0 ? of.level
                                                  : LEVEL_COLUMN;
    return graph_intern(g, (node){.op = op,
                                  .type = ops[op].result,
                                  .level = own,
                                  .is_short = has_length && of.is_short});
}

static node *in_groups(graph *g, node *columns, unsigned bits, bool round_up) {
    if (!bits)
        return columns;
    columns = round_up ? BUILD(g, OP_ADD, columns, integer(g, (1 << bits) - 1)) : columns;
    return BUILD(g, OP_SHR, columns, graph_integer(g, bits, JIT_I32));
}

// How many values a reduction runs over.
static node *rows_count(graph *g, extent over, level to) {
    node *rows = rows_position(g, OP_ROWS, over), *columns = rows_position(g, OP_COLUMNS, over);
    if (to == LEVEL_COLUMN || !level_has_columns(over.level))
        return rows;
    if (level_group_bits(to)) {
        node *first = rows_position(g, OP_COLUMN, (extent){to, over.is_short});
        columns = BUILD(g, OP_MIN, BUILD(g, OP_SUB, columns, first),
                        integer(g, 1 << level_group_bits(to)));
    }
    columns = in_groups(g, columns, level_group_bits(over.level), true);
    return to == LEVEL_TENSOR && level_has_rows(over.level) ? BUILD(g, OP_MUL, rows, columns)
                                                            : columns;
}

// Each one's index among them.
static node *rows_place(graph *g, extent over, level to) {
    node *row = rows_position(g, OP_ROW, over), *column = rows_position(g, OP_COLUMN, over);
    if (to == LEVEL_COLUMN || !level_has_columns(over.level))
        return row;
    if (level_group_bits(to))
        column = BUILD(g, OP_BIT_AND, column, integer(g, (1 << level_group_bits(to)) - 1));
    column = in_groups(g, column, level_group_bits(over.level), false);
    if (to != LEVEL_TENSOR || !level_has_rows(over.level))
        return column;
    return BUILD(g, OP_ADD, BUILD(g, OP_MUL, row, rows_count(g, over, LEVEL_ROW)), column);
}

node *rows_reduce(graph *g, op_id op, node *a, node *b, extent over, level to) {
    return graph_intern(g, (node){.op = op,
                                  .args = {a, b},
                                  .bits = extent_bits(over),
                                  .type = ops[op].result ?: a->type,
                                  .level = to,
                                  .is_short = over.is_short && level_has_columns(to)});
}

// A value that is the same all along the reduction's own axes has nothing to run over.
static extent domain_of(graph *g, op_id op, const node *v, level to) {
    bool along = level_has_columns(v->level) &&
                 (!level_has_columns(to) || level_group_bits(v->level) < level_group_bits(to));
    if (!along && !(level_has_rows(v->level) && !level_has_rows(to)))
        workspace_fail(g->w,
                       "this '%.*s' has nothing to run over: its operand is %s, and so is the "
                       "same for all that a result %s would take in",
                       SLICE_ARGS(op_signature_of(op)->name),
                       v->level == LEVEL_CONSTANT ? "a constant" : level_name_of(v->level).text,
                       level_name_of(to).text);
    return (extent){level_join(v->level, to), v->is_short};
}

static node *as_number(graph *g, op_id op, node *v) {
    v = build_settle(g, v, JIT_NO_DTYPE);
    if (type_is_float(v->type))
        return v;
    if (ops[op].domain == TAKES_REALS)
        return build_convert(g, v, g->real);
    return op == OP_SUM && v->type != JIT_U64 ? build_convert(g, v, JIT_I64) : v;
}

static node *as_integer(graph *g, node *v, const char *what, jit_dtype type) {
    v = build_settle(g, v, JIT_NO_DTYPE);
    if (type_is_float(v->type))
        workspace_fail(g->w, "%s must be an integer, not a float", what);
    return build_convert(g, v, type);
}

static void check_per_row(graph *g, const node *v, const char *what) {
    if (level_has_columns(v->level))
        workspace_fail(g->w,
                       "%s must be the same all along a row, but it is %s; mark its input "
                       "'per row'",
                       what, level_name_of(v->level).text);
}

static node *reduction(graph *g, op_id op, node *const *args, level to) {
    node *v = as_number(g, op, args[0]), *second = args[1];
    extent over = domain_of(g, op, v, to);
    if (op == OP_CROSS_ENTROPY) {
        second = as_integer(g, second, "the target", JIT_I64);
        check_per_row(g, second, "the target");
    }
    if (op == OP_HOW_MANY || op == OP_PLACE)
        return (op == OP_PLACE ? rows_place : rows_count)(g, over, to);
    node *n = rows_reduce(g, op, v, second, over, ops[op].role == ROLE_ALONG ? over.level : to);
    return ops[op].forms[FOR_ANY].kind && g->rules->expand ? g->rules->expand(g, n) : n;
}

node *rows_cut(graph *g, op_id op, node *v, unsigned part) {
    if (!level_has_columns(v->level))
        return v;
    level own = op == OP_PAIRS ? level_join(v->level, LEVEL_COLUMN) : v->level;
    return graph_intern(
        g,
        (node){
            .op = op, .args = {v}, .bits = part, .type = v->type, .level = own, .is_short = true});
}

static node *cut(graph *g, op_id op, node *v) {
    v = build_settle(g, v, JIT_NO_DTYPE);
    node *tuple = workspace_alloc(g->w, 1, sizeof *tuple);
    *tuple = (node){.op = OP_TUPLE,
                    .args = {rows_cut(g, op, v, 0), rows_cut(g, op, v, 1)},
                    .arity = 2,
                    .items = tuple->args};
    return tuple;
}

static node *join(graph *g, op_id op, node *const *args) {
    node *settled[MAX_ARITY] = {args[0], args[1]}, shape;
    if (args[0]->weak && args[1]->weak)
        settled[0] =
            build_settle(g, args[0], type_is_float(args[1]->type) ? g->real : JIT_NO_DTYPE);
    shape.type = build_operands(g, op, TAKES_NUMBERS, settled, &shape);
    shape.level = level_join(shape.args[0]->level, shape.args[1]->level);
    if (op == OP_INTERLEAVE || !level_has_columns(shape.level))
        shape.level = level_join(shape.level, LEVEL_COLUMN);
    return graph_intern(g, shape);
}

node *rows_apply(graph *g, op_id op, node *const *args, level to) {
    if (ops[op].role == ROLE_REDUCTION || ops[op].role == ROLE_ALONG)
        return reduction(g, op, args, to);
    if (ops[op].role == ROLE_CUT)
        return cut(g, op, args[0]);
    if (ops[op].role == ROLE_JOIN)
        return join(g, op, args);
    if (op != OP_RANDOM_BITS)
        return rows_position(g, op, (extent){LEVEL_ELEMENT, g->reducing.is_short});
    return graph_intern(g, (node){.op = op,
                                  .args = {as_integer(g, args[0], "the seed", JIT_U64)},
                                  .type = JIT_U32,
                                  .level = LEVEL_ELEMENT});
}

node *rows_bitcast(graph *g, node *v, jit_dtype type) {
    v = build_settle(g, v, JIT_NO_DTYPE);
    // A narrow value has been widened to its compute type.
    if (v->op == OP_CONVERT && v->type == build_compute_type(g, v->args[0]->type) &&
        types[v->type].bits != types[type].bits)
        v = v->args[0];
    if (types[v->type].bits != types[type].bits || type == JIT_BOOL)
        workspace_fail(g->w,
                       "this value is %s, of %u bits, and cannot be read as %s; to narrow it "
                       "first, cast it, as in bitcast(bf16(y), u16)",
                       types[v->type].name, types[v->type].bits, types[type].name);
    return build_widen(g, graph_intern(g, (node){.op = OP_BITCAST, .type = type, .args = {v}}));
}

node *rows_look_up(graph *g, node *table, node *i, bool zero) {
    i = as_integer(g, i, "an index", JIT_I64);
    if (table->level == LEVEL_COLUMN)
        check_per_row(g, i, "the index of a table of rows");
    return graph_intern(g, (node){.op = OP_LOOK_UP,
                                  .args = {table, i},
                                  .bits = zero,
                                  .type = build_compute_type(g, table->type)});
}

node *rows_scatter(graph *g, node *v, node *slot) {
    slot = as_integer(g, slot, "a slot", JIT_I64);
    check_per_row(g, slot, "a slot");
    return graph_intern(g, (node){.op = OP_SCATTER, .args = {v, slot}, .type = v->type});
}
