#include "templates/body.h"

#include <inttypes.h>
#include <sys/param.h>

// Compilers take time that grows with the square of a function's length, or faster. So a long body
// is cut into functions, which hand their values on through a struct in memory. That slows the
// kernel, and is kept for those that would otherwise take seconds to compile.
enum { LONGEST_BODY = 8192, PART_LENGTH = 256 };

typedef struct {
    const statement_writer *w;
    const char *name; // of the struct, and the start of its functions'
    // By position: the part that computes each node, from 1, or zero for one from outside; the
    // last part that read it from the struct; and whether the struct has it.
    uint32_t *part, *read_in;
    bool *is_kept;
} cutting;

static uint32_t position_of(const cutting *c, const node *n) {
    return c->w->order->position[n->id];
}

static void keep(cutting *c, const node *n, text *fields) {
    uint32_t at = position_of(c, n);
    if (n->op != OP_LITERAL && !c->is_kept[at])
        text_format(fields, "    %s t%" PRIu32 ";\n", source_type(n->type), at);
    c->is_kept[at] = n->op != OP_LITERAL;
}

static void write_struct(cutting *c, body b, text *out) {
    text_add(out, "typedef struct {\n");
    for (size_t i = 0; i < b.count; i++) {
        const node *n = b.nodes[i];
        uint32_t part = c->part[position_of(c, n)] = n->arity ? i / PART_LENGTH + 1 : 0;
        for (unsigned a = 0; a < n->arity; a++)
            if (c->part[position_of(c, n->args[a])] != part)
                keep(c, n->args[a], out);
    }
    for (size_t i = 0; i < b.result_count; i++)
        keep(c, b.results[i], out);
    text_format(out, "} %s;\n\n", c->name);
}

static void write_part(cutting *c, body b, uint32_t part, text *out) {
    text_format(out, "OUT_OF_LINE void %s_%" PRIu32 "(%s *kept) {\n", c->name, part, c->name);
    for (size_t i = (size_t)(part - 1) * PART_LENGTH; i < MIN(part * PART_LENGTH, b.count); i++) {
        const node *n = b.nodes[i];
        for (unsigned a = 0; a < n->arity; a++) {
            uint32_t at = position_of(c, n->args[a]);
            if (c->is_kept[at] && c->part[at] != part && c->read_in[at] != part)
                text_format(out, "    %s t%" PRIu32 " = kept->t%" PRIu32 ";\n",
                            source_type(n->args[a]->type), at, at);
            c->read_in[at] = part;
        }
        if (!n->arity)
            continue;
        text_add(out, "    ");
        statement_write(c->w, n, out);
        uint32_t at = position_of(c, n);
        if (c->is_kept[at])
            text_format(out, "    kept->t%" PRIu32 " = t%" PRIu32 ";\n", at, at);
    }
    text_add(out, "}\n\n");
}

static void write_in_parts(module_writer *m, cutting *c, body b, const char *indent, text *out) {
    write_struct(c, b, &m->kernels);
    text_format(out, "%s%s kept;\n", indent, c->name);
    for (uint32_t at = 0; at < c->w->order->count; at++)
        if (c->is_kept[at] && !c->part[at])
            text_format(out, "%skept.t%" PRIu32 " = t%" PRIu32 ";\n", indent, at, at);
    for (uint32_t part = 1; part <= howmany(b.count, PART_LENGTH); part++) {
        write_part(c, b, part, &m->kernels);
        text_format(out, "%s%s_%" PRIu32 "(&kept);\n", indent, c->name, part);
    }
    for (size_t i = 0; i < b.result_count; i++) {
        uint32_t at = position_of(c, b.results[i]);
        if (c->part[at])
            text_format(out, "%s%s t%" PRIu32 " = kept.t%" PRIu32 ";\n", indent,
                        source_type(b.results[i]->type), at, at);
        c->part[at] = 0;
    }
}

void body_write(module_writer *m, const statement_writer *w, body b, const char *indent,
                text *out) {
    bool is_long = b.count > LONGEST_BODY;
    for (size_t i = 0; i < b.count; i++) {
        if (b.nodes[i]->op == OP_LITERAL || (is_long && b.nodes[i]->arity))
            continue;
        text_add(out, indent);
        statement_write(w, b.nodes[i], out);
    }
    if (!is_long)
        return;
    size_t count = w->order->count;
    cutting c = {w, module_format(m, "long_body_%zu", m->kernels.size),
                 arena_alloc(&m->memory, count * sizeof *c.part),
                 arena_alloc(&m->memory, count * sizeof *c.read_in),
                 arena_alloc(&m->memory, count * sizeof *c.is_kept)};
    if (c.part && c.read_in && c.is_kept)
        write_in_parts(m, &c, b, indent, out);
    else
        out->failed = true;
}
