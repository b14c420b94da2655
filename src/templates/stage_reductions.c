#include "templates/stage_reductions.h"

#include "embedded.h"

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

static const char *field_of(const node *reduction) {
    return has_extra(reduction) ? "extra" : "value";
}

void write_result_address(const pass_writer *w, const node *n, text *out) {
    unsigned offset = staged_result_offset(w->k, n->level, position_of(w, n));
    text_format(out, "((%s *)(args->shape.results + ", source_type(n->type));
    if (n->level == LEVEL_TENSOR)
        text_format(out, "%u))[0]", offset);
    else
        text_format(out, "%d + %u * %s_padded(args->shape.columns)))[column]", TENSOR_RESULTS_SIZE,
                    offset, w->kernel_name);
}

void write_reduced(pass_writer *w, const node *n, place at, text *out) {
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

void write_term(pass_writer *w, const node *n, const char *indent, text *out) {
    text_format(out, "%s%s term%u = {", indent, stage_kind(w->m, n), position_of(w, n));
    for (unsigned a = 0; a < n->arity; a++) {
        text_add(out, a ? ", " : "");
        write_operand(w, n->args[a], out);
    }
    text_add(out, "};\n");
}

const node *picked_place(const pass_writer *w, const node *n, place at) {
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

void write_vector_reduction(pass_writer *w, const node *n, place at, text *out) {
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

void write_after_vector(pass_writer *w, const node *n, place at, unsigned length, text *out) {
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
