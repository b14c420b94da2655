#include "templates/stage_maths.h"

#include "embedded.h"
#include "templates/body.h"
#include "templates/packing.h"

#include <sys/param.h>

static unsigned position_of(const pass_writer *w, const node *n) {
    return w->k->l.order.position[n->id];
}

static const kernel_pass *pass_of(const pass_writer *w) {
    return &w->k->s.passes[w->pass];
}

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

unsigned stage_length(const pass_writer *w, level l) {
    return w->k->width >> level_group_bits(l) ?: 1;
}

static const char *lowest_of(jit_dtype type) {
    static const char *const lowest[TYPE_COUNT] = {[JIT_F32] = "f32_from_bits(0xff800000u)",
                                                   [JIT_F64] = "f64_from_bits(0xfffull << 52)",
                                                   [JIT_I32] = "-0x7fffffff - 1",
                                                   [JIT_I64] = "-0x7fffffffffffffff - 1"};
    return lowest[type] ?: "0";
}

// Whether each of the node's values has its sign bit clear, or is the maximum of no values.
static bool is_magnitude(const node *n) {
    if (n->op == OP_SELECT)
        return n->args[1]->op == OP_ABS && n->args[2]->op == OP_ABS;
    return n->op == OP_ABS || (n->op == OP_TOP && is_magnitude(n->args[0]));
}

// A sum's second operand is a factor of each term. That of any other reduction is kept beside the
// first.
static bool has_extra(const node *n) {
    return n->arity == 2 && n->op != OP_SUM;
}

const char *stage_kind(module_writer *m, const node *n) {
    jit_dtype type = n->args[0]->type;
    const char *name = types[type].name;
    bool is_peak = n->op == OP_TOP && type == JIT_F32 && is_magnitude(n);
    const char *kind = module_format(m, "%s_of_%s",
                                     n->op == OP_SUM         ? "sum"
                                     : is_peak               ? "peak"
                                     : n->op == OP_TOP       ? "max"
                                     : n->op == OP_TOP_PLACE ? "argmax"
                                                             : "scaled_sum",
                                     name);
    m->needs.device_library |= n->op == OP_SCALED_SUM && type == JIT_F64;
    if (module_lacks(m, kind, embedded_reduction))
        module_write(m, embedded_reduction,
                     &(template_scope){{
                         {"kind", kind},
                         {"type", name},
                         {"extraType", has_extra(n) ? types[n->args[1]->type].name : ""},
                         {"lowest", lowest_of(type)},
                         {"isFloat", template_flag(type_is_float(type))},
                         {"isSum", template_flag(n->op == OP_SUM)},
                         {"isFloatSum", template_flag(n->op == OP_SUM && type_is_float(type))},
                         {"isMax", template_flag(n->op == OP_TOP)},
                         {"isSingleMax", template_flag(n->op == OP_TOP && type == JIT_F32)},
                         {"isPeak", template_flag(is_peak)},
                         {"isArgmax", template_flag(n->op == OP_TOP_PLACE)},
                         {"isScaledSum", template_flag(n->op == OP_SCALED_SUM)},
                     }});
    return kind;
}

static bool is_sink(const node *n) {
    return node_reduces(n) || n->op == OP_STORE;
}

// Whether the node has a statement of its own. Any other value is read where it is used.
static bool is_computed(const node *n) {
    return n->arity && ops[n->op].role <= ROLE_TYPED;
}

// The level of the values that the node works on.
static level working_level(const node *n) {
    return node_reduces(n) ? node_domain(n).level : n->level;
}

// A row's inputs are asked for before its first sweep, which hides the wait for them.
static bool is_loaded_for_row(const pass_writer *w, const node *n) {
    return !level_has_columns(n->level) &&
           (n->op == OP_VIEW || (node_reduces_across(n) && !pass_computes(&w->k->s, w->pass, n)));
}

bool stage_computes(const pass_writer *w, unsigned stage, const node *n) {
    const kernel_pass *p = pass_of(w);
    unsigned at = position_of(w, n);
    uint64_t needed = p->needed[at];
    if (!needed || (node_reduces_across(n) && !pass_computes(&w->k->s, w->pass, n)))
        return false;
    if (is_sink(n) && !(node_reduces(n) && level_group_bits(n->level)))
        return p->stage[at] == stage;
    bool once = p->is_carried[at] || !level_has_columns(n->level);
    return (is_sink(n) || is_computed(n)) && (once ? needed & -needed : needed) >> stage & 1;
}

// Where a function stands: in a loop over a vector, in which j counts values of 2^`bits` columns;
// at a row; or in the launch that finishes a pass.
typedef struct {
    enum { IN_VECTOR, AT_ROW, AT_FINISH } kind;
    unsigned stage, bits, step;
} place;

static bool belongs(const pass_writer *w, const node *n, place at) {
    if (!stage_computes(w, at.stage, n) ||
        level_has_columns(working_level(n)) != (at.kind == IN_VECTOR))
        return false;
    return at.kind == AT_ROW || (w->step[position_of(w, n)] == at.step &&
                                 stage_length(w, working_level(n)) == w->k->width >> at.bits);
}

static const char *field_of(const node *reduction) {
    return has_extra(reduction) ? "extra" : "value";
}

static void write_result_address(const pass_writer *w, const node *n, text *out) {
    unsigned offset = staged_result_offset(w->k, n->level, position_of(w, n));
    text_format(out, "((%s *)(args->shape.results + ", source_type(n->type));
    if (n->level == LEVEL_TENSOR)
        text_format(out, "%u))[0]", offset);
    else
        text_format(out, "%d + %u * %s_padded(args->shape.columns)))[column]", TENSOR_RESULTS_SIZE,
                    offset, w->kernel_name);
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

static const staged_vector *vector_of(const pass_writer *w, const node *n) {
    return staged_vector_of(w->vectors, w->vector_count, n);
}

static const char *index_in_vector(const pass_writer *w, const node *n, place at) {
    const staged_vector *v = vector_of(w, n);
    return module_format(w->m, "((j << %u) + %u) >> %u", at.bits + v->view.up_bits,
                         node_reduces(n) ? 0 : (unsigned)n->bits % 2, v->view.down_bits);
}

// The struct with a vector's own values.
static const char *near_of(const pass_writer *w) {
    return w->is_serial ? "v.near" : "s";
}

static const char *vector_in_lane(const pass_writer *w, const node *n) {
    return module_format(w->m, "%s->v%u[%s]", near_of(w), position_of(w, vector_of(w, n)->n),
                         w->is_serial ? "0" : "v.number");
}

static void write_in_vector(const pass_writer *w, const node *n, place at, text *out) {
    text_format(out, "%s, %s", vector_in_lane(w, n), index_in_vector(w, n, at));
}

// A view or a store that a function converts a vector at a time, through an array of f32.
typedef struct {
    const node *access; // NULL if there is none
    jit_dtype type;
    unsigned length;
    node *source;      // of a store: the f32 values
    const node *value; // and the node that converts them
} packed_access;

static void write_packed_element(const pass_writer *w, packed_access a, place at, text *out) {
    text_format(out, "wide%u[%s]", position_of(w, vector_of(w, a.access)->n),
                type_is_paired(a.type) ? "j" : index_in_vector(w, a.access, at));
}

// The node at the end of this chain of first operands, or NULL if they are other ops.
static const node *beneath(const node *n, const op_id *chain, size_t count) {
    for (size_t i = 0; i < count && n; i++)
        n = n->op == chain[i] ? n->args[0] : NULL;
    return n;
}

// The view that the node widens. For 4-bit values, these are the steps that expr/views.c takes.
static packed_access packed_view(const pass_writer *w, const node *n, place at) {
    static const op_id to_byte[] = {OP_BITCAST, OP_BIT_AND, OP_SHR, OP_CONVERT};
    if (at.kind != IN_VECTOR || n->op != OP_CONVERT || n->type != JIT_F32)
        return (packed_access){0};
    jit_dtype type = n->args[0]->type;
    bool is_paired = type_is_paired(type);
    const node *view = beneath(n->args[0], to_byte, is_paired ? COUNT_OF(to_byte) : 0);
    const staged_vector *v = view && view->op == OP_VIEW ? vector_of(w, view) : NULL;
    if (!v || program_operand(w->k->program, v->view.operand)->dtype != type ||
        (is_paired && (v->view.down_bits != 1 || at.bits)) ||
        !packing_widens(w->m->target, type, v->length << is_paired))
        return (packed_access){0};
    return (packed_access){view, type, v->length << is_paired};
}

// A value of a lane's own, which another function left.
static void write_kept(const pass_writer *w, const node *n, place at, text *out) {
    unsigned position = position_of(w, n);
    text_format(out, "%s->t%u%s", level_has_columns(n->level) ? near_of(w) : "s", position,
                pass_of(w)->is_carried[position] ? "[v.number]" : "");
    if (level_has_columns(n->level))
        text_format(out, "[(j << %u) >> %u]", at.bits, level_group_bits(n->level));
}

static void write_reduced(pass_writer *w, const node *n, place at, text *out) {
    unsigned position = position_of(w, n), bits = level_group_bits(n->level);
    if (n->level == LEVEL_ROW) {
        text_format(out, "s->r%u.%s", position, field_of(n));
    } else if (bits) {
        text_format(out, "%s->r%u[(j << %u) >> %u << %u].%s", near_of(w), position, at.bits, bits,
                    bits - level_group_bits(node_domain(n).level), field_of(n));
    } else if (pass_computes(&w->k->s, w->pass, n)) {
        bool of_columns = n->level == LEVEL_COLUMN;
        text_format(out, "((%s *)(%sshared + %u * args->shape.lanes))[%s].%s", stage_kind(w->m, n),
                    of_columns ? "column_" : "", staged_bytes(w->k, w->pass, n->level, position),
                    of_columns ? "lane" : "0", field_of(n));
    } else {
        write_result_address(w, n, out);
    }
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

static void write_operand(const pass_writer *w, const node *n, text *out) {
    statement_write_operand(&w->statements, n, out);
}

static void write_term(pass_writer *w, const node *n, const char *indent, text *out) {
    text_format(out, "%s%s term%u = {", indent, stage_kind(w->m, n), position_of(w, n));
    for (unsigned a = 0; a < n->arity; a++) {
        text_add(out, a ? ", " : "");
        write_operand(w, n->args[a], out);
    }
    text_add(out, "};\n");
}

static packed_access packed_store_alone(const pass_writer *w, const node *n, unsigned stage) {
    static const op_id from_byte[] = {OP_CONVERT, OP_SUM, OP_SHL, OP_BIT_AND, OP_BITCAST};
    const staged_vector *v = n->op == OP_STORE ? vector_of(w, n) : NULL;
    if (!v || !stage_computes(w, stage, n))
        return (packed_access){0};
    jit_dtype type = program_operand(w->k->program, v->view.operand)->dtype;
    bool is_paired = type_is_paired(type);
    const node *value = beneath(n->args[0], from_byte, is_paired ? COUNT_OF(from_byte) : 0);
    node *source = value ? packing_source(w->m->target, value, v->length << is_paired) : NULL;
    if (!source || value->type != type ||
        stage_length(w, value->level) << v->view.up_bits != v->length << is_paired)
        return (packed_access){0};
    // The source is only at hand in a function that converts it.
    for (const node *step = value; step != source; step = step->args[0])
        if (!stage_computes(w, stage, step) || !level_has_columns(step->level))
            return (packed_access){0};
    return (packed_access){n, type, v->length << is_paired, source, value};
}

// Stores of even and odd columns share a vector, so one function must convert both.
static packed_access packed_store(const pass_writer *w, const node *n, unsigned stage) {
    packed_access own = packed_store_alone(w, n, stage);
    for (size_t i = 0; own.access && i < w->k->program->result_count; i++) {
        const node *other = w->k->l.results[i];
        if (other == n || other->bits / 2 != n->bits / 2)
            continue;
        const node *value = packed_store_alone(w, other, stage).value;
        if (!value || w->step[position_of(w, value)] != w->step[position_of(w, own.value)])
            return (packed_access){0};
    }
    return own;
}

// The node's packed access, if this function makes it.
static packed_access packed_here(const pass_writer *w, const node *n, place at) {
    packed_access a = at.kind != IN_VECTOR ? (packed_access){0}
                      : n->op == OP_STORE  ? packed_store(w, n, at.stage)
                                           : packed_view(w, n, at);
    return a.access && belongs(w, a.value ?: n, at) ? a : (packed_access){0};
}

// Widens the function's packed views before its loop, and narrows its packed stores after it.
static void write_packing(pass_writer *w, place at, text *before, text *after) {
    const node_order *order = &w->k->l.order;
    w->serial++;
    for (size_t i = 0; i < order->count; i++) {
        packed_access a = packed_here(w, order->nodes[i], at);
        unsigned vector = a.access ? position_of(w, vector_of(w, a.access)->n) : 0;
        if (!a.access || w->seen_in[vector] == w->serial)
            continue;
        w->seen_in[vector] = w->serial;
        text_format(before, "    f32 wide%u[%u];\n", vector, a.length);
        if (a.source)
            text_format(after, "    narrow_%s(&%s, wide%u, %u);\n", types[a.type].name,
                        vector_in_lane(w, a.access), vector, a.length);
        else
            text_format(before, "    widen_%s(wide%u, &%s, %u);\n", types[a.type].name, vector,
                        vector_in_lane(w, a.access), a.length);
    }
}

// Of sum(column() == t ? x : 0), where the function computes it all: t's place in the vector. Few
// vectors have that column, so the others skip the sum.
static const node *picked_place(const pass_writer *w, const node *n, place at) {
    const node *choice = n->args[0], *test = choice->args[0];
    if (n->op != OP_SUM || n->arity > 1 || n->level != LEVEL_ROW || choice->op != OP_SELECT ||
        test->op != OP_EQ || choice->args[2]->op != OP_LITERAL || choice->args[2]->bits ||
        !belongs(w, choice, at) || !belongs(w, test, at))
        return NULL;
    return test->args[0]->op == OP_SLOT   ? test->args[1]
           : test->args[1]->op == OP_SLOT ? test->args[0]
                                          : NULL;
}

static void write_next_total(pass_writer *w, const node *n, const char *total, text *out) {
    const char *kind = stage_kind(w->m, n);
    unsigned position = position_of(w, n);
    if (n->arity == 1 || has_extra(n)) {
        write_term(w, n, "        ", out);
        text_format(out, "        term%u = combine_%s(%s, term%u);\n", position, kind, total,
                    position);
        return;
    }
    text_format(out, "        %s term%u = {fma_%s(", kind, position, source_type(n->type));
    for (unsigned a = 0; a < n->arity; a++) {
        write_operand(w, n->args[a], out);
        text_add(out, ", ");
    }
    text_format(out, "%s.value)};\n", total);
}

// A value counts if the row has its column, and a group's counts once. What the row lacks is left
// out of a group once the vector is done.
static void write_vector_reduction(pass_writer *w, const node *n, place at, text *out) {
    const char *kind = stage_kind(w->m, n);
    unsigned position = position_of(w, n), group = 1U << level_group_bits(node_domain(n).level);
    if (picked_place(w, n, at)) {
        text_format(out, "        place%u = ", position);
        write_operand(w, picked_place(w, n, at), out);
        text_format(out, ";\n        choices%u[j].value = ", position);
        write_operand(w, n->args[0]->args[1], out);
        text_add(out, ";\n");
        return;
    }
    unsigned repeats = group > w->k->width ? group - 1 : 0;
    if (level_group_bits(n->level)) {
        write_term(w, n, "        ", out);
        text_format(out, "        %s->r%u[j] = term%u;\n", near_of(w), position, position);
        if (repeats)
            text_format(out, "        if (v.column & %u)\n            s->r%u[j] = start_%s();\n",
                        repeats, position, kind);
        return;
    }
    const char *total = n->level == LEVEL_COLUMN
                            ? module_format(w->m, "s->r%u[v.number][j]", position)
                            : module_format(w->m, "%s->r%u_chunk[%s]", near_of(w), position,
                                            w->is_serial ? "j" : "0");
    write_next_total(w, n, total, out);
    text_format(out,
                "        if (!(%s) | ((v.column & %u) != 0))\n            term%u = %s;\n        %s "
                "= term%u;\n",
                w->is_whole ? "v.count" : module_format(w->m, "j << %u < v.count", at.bits),
                repeats, position, total, total, position);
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
        if (!stage_computes(w, stage, n) || !level_has_columns(working_level(n)))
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

// What a reduction does once the loop over a vector's `length` values is done.
static void write_after_vector(pass_writer *w, const node *n, place at, unsigned length,
                               text *out) {
    unsigned position = position_of(w, n), each = length / stage_length(w, n->level);
    const char *kind = stage_kind(w->m, n);
    if (level_group_bits(n->level) && !w->is_whole)
        text_format(out, "    cut_short_%s(%s->r%u, %u, (v.count + %u) >> %u);\n", kind, near_of(w),
                    position, length, (1U << at.bits) - 1, at.bits);
    if (picked_place(w, n, at))
        text_format(
            out,
            "    if (place%u < v.count)\n        pick_%s(%s->r%u_chunk, choices%u, %u, place%u);\n",
            position, kind, near_of(w), position, position, length, position);
    else if (level_group_bits(n->level))
        text_format(out,
                    "    UNROLLED\n    for (i32 j = 0; j < %u; j += %u)\n"
                    "        fold_group_%s(%s->r%u + j, %u, v.count);\n",
                    length, each, kind, near_of(w), position, each);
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
