#include "templates/stage_maths.h"

#include "templates/body.h"
#include "templates/stage_packing.h"
#include "templates/stage_reductions.h"

#include <sys/param.h>

bool stage_maths_start(pass_writer *w) {
    const node_order *order = &w->k->l.order;
    arena *a = &w->m->memory;
    w->statements = statement_writer_for(order, w->m->target->backend, &w->m->declarations);
    w->is_kept = arena_alloc(a, order->count * sizeof *w->is_kept);
    w->seen_in = arena_alloc(a, order->count * sizeof *w->seen_in);
    w->step = arena_alloc(a, order->count * sizeof *w->step);
    w->nodes = arena_alloc(a, order->count * sizeof(node *));
    w->results = arena_alloc(a, 2 * order->count * sizeof(node *));
    for (size_t i = 0; w->is_kept && i < w->vector_count; i++)
        if (w->vectors[i].address)
            w->is_kept[position_of(w, w->vectors[i].address)] = true;
    return w->is_kept && w->seen_in && w->step && w->nodes && w->results;
}

// The element of a view that is not read or written in vectors.
static void write_element(const pass_writer *w, const node *n, place at, text *out) {
    const program *p = w->k->program;
    operand_view v = p->views[n->bits / 2];
    bool is_input = v.operand < p->input_count;
    text_format(out, "*(%s *)(%s%c%zu", source_type(n->type),
                at.kind == AT_FINISH ? "args->" : "s->at.", is_input ? 'x' : 'y',
                is_input ? v.operand : v.operand - p->input_count);
    if (level_has_columns(n->level))
        text_format(out,
                    " + ((((column + %d * args->shape.columns) << %u) + %u) >> %u) * "
                    "args->shape.operands[%u].column_step",
                    v.is_second_half, v.up_bits, (unsigned)n->bits % 2, v.down_bits, v.operand);
    text_add(out, ")");
}

static void write_in_vector(const pass_writer *w, const node *n, place at, text *out) {
    text_format(out, "%s, %s", vector_in_lane(w, n), index_in_vector(w, n, at));
}

// A value of a lane's own, which another function left.
static void write_kept(const pass_writer *w, const node *n, place at, text *out) {
    unsigned position = position_of(w, n);
    text_format(out, "%s->t%u%s", level_has_columns(n->level) ? near_of(w) : "s", position,
                pass_of(w)->is_carried[position] ? "[v.number]" : "");
    if (level_has_columns(n->level))
        text_format(out, "[(j << %u) >> %u]", at.bits, level_group_bits(n->level));
}

static void write_position(const pass_writer *w, const node *n, place at, text *out) {
    unsigned operand = (unsigned)n->bits / FACT_COUNT;
    if (n->op == OP_COLUMN && at.kind == AT_FINISH)
        text_add(out, "column");
    else if (n->op == OP_COLUMN)
        text_format(out, "(v.column | j << %u) & -%dll", at.bits, 1 << level_group_bits(n->level));
    else if (n->op ==
             OP_COLUMNS) // saying that the row is whole vectors shortens the random numbers
        text_format(out, "args->shape.columns & -%ull", w->is_whole ? w->k->width : 1);
    else if (n->op != OP_TABLE_FACT)
        text_add(out, n->op == OP_ROW    ? "s->row"
                      : n->op == OP_ROWS ? "args->leading.all_rows"
                                         : "j");
    else if (n->bits % FACT_COUNT == FACT_ADDRESS && operand < w->k->program->input_count)
        text_format(out, "(i64)args->x%u", operand);
    else if (n->bits % FACT_COUNT == FACT_ADDRESS)
        text_format(out, "(i64)args->y%zu", operand - w->k->program->input_count);
    else
        text_format(out,
                    n->bits % FACT_COUNT == FACT_STEP ? "args->shape.operands[%u].row_step"
                                                      : "args->leading.operands[%u].count",
                    operand);
}

// Defines the variable of a node that the function does not compute.
static void declare(pass_writer *w, const node *n, place at, const char *indent, text *out) {
    unsigned position = position_of(w, n);
    if (n->op == OP_LITERAL || w->seen_in[position] == w->serial)
        return;
    w->seen_in[position] = w->serial;
    text_add(out, indent);
    if (n->op == OP_SCALAR) {
        statement_write(&w->statements, n, out);
        return;
    }
    text_format(out, "%s t%u = ", source_type(n->type), position);
    bool is_first = at.kind == AT_FINISH || (at.kind == AT_ROW && at.stage == 0);
    if (packed_view(w, n, at).access && belongs(w, n, at))
        write_packed_element(w, packed_view(w, n, at), at, out);
    else if (is_computed(n) || (!is_first && is_loaded_for_row(w, n)))
        w->is_kept[position] = true, write_kept(w, n, at, out);
    else if (at.kind == IN_VECTOR && vector_of(w, n))
        text_add(out, "GET("), write_in_vector(w, n, at, out), text_add(out, ")");
    else if (n->op == OP_VIEW)
        write_element(w, n, at, out);
    else if (node_reduces(n))
        write_reduced(w, n, at, out);
    else
        write_position(w, n, at, out);
    text_add(out, ";\n");
}

// Starts a function with the nodes that it computes, and the values that it needs after those.
static void write_statements(pass_writer *w, size_t count, size_t result_count, place at,
                             const char *indent, text *out) {
    w->serial++;
    for (size_t i = 0; i < count; i++)
        w->seen_in[position_of(w, w->nodes[i])] = w->serial;
    for (size_t i = 0; i < count; i++)
        for (unsigned a = 0; a < w->nodes[i]->arity; a++)
            declare(w, w->nodes[i]->args[a], at, indent, out);
    for (size_t i = 0; i < result_count; i++)
        declare(w, w->results[i], at, indent, out);
    body_write(w->m, &w->statements, (body){w->nodes, count, w->results, result_count}, indent,
               out);
}

static void write_sink(pass_writer *w, const node *n, place at, text *out) {
    unsigned position = position_of(w, n);
    if (node_reduces(n) && at.kind == IN_VECTOR) {
        write_vector_reduction(w, n, at, out);
    } else if (node_reduces(n)) {
        write_term(w, n, "    ", out);
        text_format(out,
                    "    if (args->shape.writes & WRITES_FINE)\n        gather_%s(&s->r%u, "
                    "&s->r%u_lost, term%u);\n",
                    stage_kind(w->m, n), position, position, position);
    } else if (at.kind == IN_VECTOR) {
        if (packed_store(w, n, at.stage).access)
            return;
        text_add(out, "        SET(");
        write_in_vector(w, n, at, out);
        text_add(out, ", ");
        write_operand(w, n->args[0], out);
        text_add(out, ");\n");
    } else {
        text_add(out, at.kind == AT_ROW ? "    if (args->shape.writes & WRITES_COARSE)\n        "
                                        : "    ");
        write_element(w, n, at, out);
        text_add(out, " = ");
        write_operand(w, n->args[0], out);
        text_add(out, ";\n");
    }
}

// Whether the function must leave the node's value in the lane's struct.
static bool leaves(const pass_writer *w, const node *n, place at) {
    if (!w->is_kept[position_of(w, n)])
        return false;
    if (is_loaded_for_row(w, n))
        return at.kind == AT_ROW && at.stage == 0;
    return is_computed(n) && belongs(w, n, at);
}

// False if there is nothing to write.
static bool write_work(pass_writer *w, place at, const char *indent, text *out) {
    const node_order *order = &w->k->l.order;
    size_t count = 0, result_count = 0;
    for (size_t i = 0; i < order->count; i++) {
        node *n = order->nodes[i];
        packed_access packed = packed_here(w, n, at);
        if (packed.access)
            w->results[result_count++] = packed.source ?: n;
        else if (belongs(w, n, at) && is_computed(n))
            w->nodes[count++] = n;
        else if (belongs(w, n, at))
            for (unsigned a = 0; a < (node_reduces(n) ? n->arity : 1); a++)
                w->results[result_count++] = n->args[a];
        bool is_read_first =
            at.kind == AT_ROW && at.stage == 0 && is_loaded_for_row(w, n) && pass_of(w)->needed[i];
        if (leaves(w, n, at) || is_read_first)
            w->results[result_count++] = n;
    }
    write_statements(w, count, result_count, at, indent, out);
    for (size_t i = 0; i < order->count; i++) {
        const node *n = order->nodes[i];
        packed_access packed = packed_here(w, n, at);
        if (packed.source) {
            text_add(out, indent);
            write_packed_element(w, packed, at, out);
            text_add(out, " = ");
            write_operand(w, packed.source, out);
            text_add(out, ";\n");
        }
        if (is_sink(n) && belongs(w, n, at))
            write_sink(w, n, at, out);
        if (leaves(w, n, at)) {
            text_add(out, indent);
            write_kept(w, n, at, out);
            text_format(out, " = t%zu;\n", i);
        }
    }
    return result_count != 0;
}

static const char *add_function(pass_writer *w, const char *name, const char *more,
                                text *statements, bool is_needed) {
    if (is_needed)
        text_format(&w->functions,
                    "DEVICE void %s(const %s_sweep *args, const u64 *scalars, %s) {\n%s}\n\n", name,
                    w->kernel_name, more, text_string(statements));
    w->functions.failed |= statements->failed;
    text_free(statements);
    return is_needed ? name : "";
}

const char *stage_maths_of_row(pass_writer *w, unsigned stage) {
    text out = {0};
    bool any = write_work(w, (place){AT_ROW, stage}, "    ", &out);
    return add_function(w, module_format(w->m, "%s_row_%u", w->name, stage),
                        module_format(w->m, "%s_lane *s", w->name), &out, any);
}

unsigned stage_maths_find_steps(pass_writer *w, unsigned stage) {
    const node_order *order = &w->k->l.order;
    unsigned count = 0;
    // On the CPU, picking random words would keep the rest of a loop from being vectorised.
    bool picks = false;
    for (size_t i = 0; i < order->count && w->is_serial; i++)
        picks |= order->nodes[i]->op == OP_WORD && stage_computes(w, stage, order->nodes[i]);
    for (size_t i = 0; i < order->count; i++) {
        const node *n = order->nodes[i];
        w->step[i] = picks && type_is_float(n->type);
        if (!stage_computes(w, stage, n) || !level_has_columns(node_working_level(n)))
            continue;
        for (unsigned a = 0; a < n->arity; a++) {
            const node *from = n->args[a];
            bool ends_step = node_reduces(from) || (picks && from->op == OP_WORD);
            if (stage_computes(w, stage, from))
                w->step[i] = MAX(w->step[i], w->step[position_of(w, from)] + ends_step);
        }
        count = MAX(count, w->step[i] + 1);
    }
    return count;
}

const char *stage_maths_of_vector(pass_writer *w, unsigned stage, unsigned step, unsigned bits) {
    const node_order *order = &w->k->l.order;
    const place at = {IN_VECTOR, stage, bits, step};
    unsigned length = w->k->width >> bits;
    text out = {0};
    for (size_t i = 0; i < order->count; i++) {
        const node *n = order->nodes[i];
        if (node_reduces(n) && belongs(w, n, at) && picked_place(w, n, at))
            text_format(&out, "    i32 place%zu;\n    %s choices%zu[%u];\n", i, stage_kind(w->m, n),
                        i, length);
    }
    text narrowing = {0};
    write_packing(w, at, &out, &narrowing);
    text_format(&out, "    UNROLLED\n    for (i32 j = 0; j < %u; j++) {\n", length);
    bool any = write_work(w, at, "        ", &out);
    text_format(&out, "    }\n%s", text_string(&narrowing));
    out.failed |= narrowing.failed;
    text_free(&narrowing);
    for (size_t i = 0; i < order->count; i++)
        if (node_reduces(order->nodes[i]) && belongs(w, order->nodes[i], at))
            write_after_vector(w, order->nodes[i], at, length, &out);
    return add_function(
        w, module_format(w->m, "%s_stage_%u_step_%u_by_%u", w->name, stage, step, 1U << bits),
        module_format(w->m, "%s_lane *s, %s_vector v", w->name, w->name), &out, any);
}

void stage_maths_of_finish(pass_writer *w, level of) {
    const node_order *order = &w->k->l.order;
    const place at = {AT_FINISH};
    bool is_last = w->pass + 1 == w->k->s.count;
    size_t count = 0, result_count = 0;
    uint32_t *wanted = w->step;
    for (size_t i = 0; i < order->count; i++) {
        node *n = order->nodes[i];
        wanted[i] =
            n->level == of &&
            (is_last ? n->op == OP_STORE : node_reduces(n) && pass_computes(&w->k->s, w->pass, n));
        if (wanted[i])
            w->results[result_count++] = is_last ? n->args[0] : n;
    }
    for (size_t i = order->count; i-- > 0;)
        for (unsigned a = 0;
             wanted[i] && !node_reduces(order->nodes[i]) && a < order->nodes[i]->arity; a++)
            wanted[position_of(w, order->nodes[i]->args[a])] = true;
    for (size_t i = 0; i < order->count; i++)
        if (wanted[i] && is_computed(order->nodes[i]))
            w->nodes[count++] = order->nodes[i];
    text out = {0};
    write_statements(w, count, result_count, at, "    ", &out);
    for (size_t i = 0; i < order->count; i++) {
        const node *n = order->nodes[i];
        if (wanted[i] && n->op == OP_STORE) {
            write_sink(w, n, at, &out);
        } else if (wanted[i] && !is_last) {
            text_add(&out, "    ");
            write_result_address(w, n, &out);
            text_format(&out, " = t%zu;\n", i);
        }
    }
    add_function(
        w, module_format(w->m, "%s_finish_%s", w->name, of == LEVEL_COLUMN ? "column" : "tensor"),
        "char *shared, char *column_shared, i64 column, u32 lane", &out, true);
}
