#include "templates/staged.h"

#include <limits.h>
#include <sys/param.h>

// A group must lie within the vectors that one team takes at once.
unsigned staged_width(const program *p, const target *t) {
    const tuning *tuned = t->family->tuning;
    unsigned widest = 0, widest_of_any = 1, group = 1;
    for (const operand_view *v = p->views; v < p->views + p->view_count; v++) {
        const operand_form *form = &p->forms[v->operand];
        unsigned bytes =
            types[program_operand(p, v->operand)->dtype].size << v->up_bits >> v->down_bits;
        widest = MAX(widest, form->level == LEVEL_ELEMENT ? bytes : 0);
        widest_of_any = MAX(widest_of_any, level_has_columns(form->level) ? bytes : 0);
        group = MAX(group, 1U << v->down_bits);
    }
    bool reduces_groups = false;
    for (size_t i = 0; i < p->order.count; i++) {
        const node *n = p->order.nodes[i];
        group = MAX(group, 1U << level_group_bits(n->level));
        reduces_groups |= node_reduces(n) && level_group_bits(n->level);
    }
    unsigned width = tuned->vector_width ?: tuned->vector_bytes / MAX(widest ?: widest_of_any, 1);
    // Every lane of a group repeats the group's own maths, so there a lane takes two accesses.
    if (!tuned->vector_width && reduces_groups && group > width)
        width *= 2;
    return MAX(MAX(width, 2), group / MIN(t->family->wave, tuned->sweep.widest_team));
}

jit_status staged_prepare(const program *p, const target *t, unsigned width, bool carries,
                          staged_kernel *k) {
    const tuning *tuned = t->family->tuning;
    k->program = p;
    k->width = width;
    TRY(program_lower_levels(p, t->backend == BACKEND_CPU, (unsigned)__builtin_ctz(width),
                             tuned->sweep.reads_once, &k->l));
    return stages_cut(&k->l, carries ? tuned->sweep.most_recomputed : UINT_MAX, &k->s);
}

void staged_free(staged_kernel *k) {
    lowered_free(&k->l);
}

static const node *address_of(const node *n) {
    return n->op == OP_VIEW ? n->args[0] : n->op == OP_STORE ? n->args[1] : NULL;
}

const staged_vector *staged_vector_of(const staged_vector *vectors, size_t count, const node *n) {
    for (const staged_vector *v = vectors; v < vectors + count; v++)
        if (v->n == n || (v->n->op == n->op && !node_reduces(n) && v->n->bits / 2 == n->bits / 2 &&
                          v->address == address_of(n)))
            return v;
    return NULL;
}

size_t staged_vectors(const staged_kernel *k, unsigned pass, staged_vector *vectors) {
    size_t count = 0;
    for (size_t i = 0; i < k->l.order.count; i++) {
        const node *n = k->l.order.nodes[i];
        uint64_t stages = k->s.passes[pass].needed[i];
        bool is_result = node_reduces_across(n) && !pass_computes(&k->s, pass, n);
        if (!stages || !level_has_columns(n->level) ||
            !(is_result || n->op == OP_VIEW || n->op == OP_STORE))
            continue;
        staged_vector *v = (staged_vector *)staged_vector_of(vectors, count, n);
        if (!v && count == MAX_STAGED_VECTORS)
            return count + 1;
        if (!v) {
            v = &vectors[count++];
            *v = (staged_vector){n, is_result ? (operand_view){0} : k->program->views[n->bits / 2],
                                 address_of(n)};
            v->length = view_length(v->view, k->width);
            v->bytes = v->length * types[n->type].size;
        }
        v->stages |= stages;
    }
    return count;
}

unsigned staged_bytes(const staged_kernel *k, unsigned pass, level of, size_t end) {
    unsigned bytes = 0, alignment = 4;
    for (size_t i = 0; i < k->l.order.count; i++) {
        const node *n = k->l.order.nodes[i];
        if (!node_reduces(n) || n->level != of ||
            !(of == LEVEL_ROW ? k->s.passes[pass].needed[i] != 0 : pass_computes(&k->s, pass, n)))
            continue;
        bytes = roundup(bytes, MIN(reduction_size(n), 8));
        if (i == end)
            return bytes;
        alignment = MAX(alignment, MIN(reduction_size(n), 8));
        bytes += reduction_size(n);
    }
    return roundup(bytes, alignment);
}

unsigned staged_result_offset(const staged_kernel *k, level of, size_t position) {
    unsigned bytes = 0;
    for (size_t i = 0; i < position; i++) {
        const node *n = k->l.order.nodes[i];
        if (node_reduces(n) && n->level == of && k->s.pass[i] + 1U < k->s.count)
            bytes += of == LEVEL_TENSOR ? 8 : types[n->type].size;
    }
    return bytes;
}

bool staged_finishes(const staged_kernel *k, unsigned pass, level of) {
    bool any = staged_bytes(k, pass, of, k->l.order.count) != 0;
    for (size_t i = 0; pass + 1 == k->s.count && i < k->program->result_count; i++)
        any |= k->l.results[i]->level == of;
    return any;
}
