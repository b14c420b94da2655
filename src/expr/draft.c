#include "expr/draft.h"

#include "expr/build.h"

#include <stdlib.h>
#include <string.h>

node *draft_input(draft *k, size_t input) {
    return graph_intern(&k->g, (node){.op = OP_INPUT,
                                      .type = k->inputs[input].dtype,
                                      .bits = input,
                                      .level = k->input_forms[input].level,
                                      .is_short = k->input_forms[input].is_short});
}

void draft_rebuild(draft *k, const graph_rules *rules, size_t shift) {
    node_order order = graph_order(&k->g, k->results, k->output_count);
    k->g = (graph){.w = &k->w, .rules = rules, .real = k->g.real};
    node **copies = workspace_alloc(&k->w, order.count, sizeof(node *));
    for (size_t i = 0; i < order.count; i++) {
        node n = *order.nodes[i];
        n.bits += n.op == OP_INPUT ? shift : 0;
        copies[i] = build_copy(&k->g, &n, &order, copies);
    }
    for (size_t i = 0; i < k->output_count; i++)
        k->results[i] = copies[order.position[k->results[i]->id]];
}

// The parts are taken with the most aligned first, so none needs padding.
static void *take(char **room, size_t size) {
    *room += size;
    return *room - size;
}

static const char *copy_string(char **room, const char *string) {
    size_t size = strlen(string) + 1;
    return memcpy(take(room, size), string, size);
}

static node_order copy_nodes(char **room, const node_order *order) {
    node *copies = take(room, order->count * sizeof *copies);
    node_order kept = {.nodes = take(room, order->count * sizeof(node *)), .count = order->count};
    kept.position = take(room, order->count * sizeof *kept.position);
    for (uint32_t i = 0; i < order->count; i++) {
        node *n = kept.nodes[i] = &copies[i];
        *n = *order->nodes[i];
        n->id = kept.position[i] = i;
        for (unsigned a = 0; a < n->arity; a++)
            n->args[a] = &copies[order->position[n->args[a]->id]];
    }
    return kept;
}

static size_t names_size(const jit_parameter *list, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(list[i].name) + 1;
    return size;
}

static const jit_parameter *copy_parameters(char **room, char **strings, const jit_parameter *list,
                                            size_t count) {
    jit_parameter *copies = take(room, count * sizeof *copies);
    for (size_t i = 0; i < count; i++)
        copies[i] = (jit_parameter){copy_string(strings, list[i].name), list[i].dtype};
    return copies;
}

// Sums over the whole tensor, and inputs that are one value, do not care where rows end.
static bool has_row_structure(const program *p) {
    bool any = p->has_two_lengths;
    for (size_t i = 0; i < p->input_count + p->output_count; i++)
        any |= p->forms[i].level != LEVEL_TENSOR &&
               (p->forms[i].level != LEVEL_ELEMENT || p->forms[i].is_table);
    for (size_t i = 0; i < p->view_count; i++)
        any |= p->views[i].down_bits != 0;
    for (size_t i = 0; i < p->order.count; i++) {
        const node *n = p->order.nodes[i];
        any |=
            n->op == OP_COLUMN || n->op == OP_ROW || (node_reduces(n) && n->level != LEVEL_TENSOR);
        any |= n->op == OP_COLUMNS || n->op == OP_ROWS;
    }
    return any;
}

static void copy_forms(char **room, const draft *d, program *p) {
    operand_form *forms = take(room, (d->input_count + d->output_count) * sizeof *forms);
    memcpy(forms, d->input_forms, d->input_count * sizeof *forms);
    memcpy(forms + d->input_count, d->output_forms, d->output_count * sizeof *forms);
    p->forms = forms;
    p->views = memcpy(take(room, d->view_count * sizeof *d->views), d->views,
                      d->view_count * sizeof *d->views);
    p->has_row_structure = d->view_count && has_row_structure(p);
}

program *draft_finish(draft *d) {
    node_order order = graph_order(&d->g, d->results, d->result_count);
    size_t fixed = sizeof(program) + d->result_count * sizeof(node *) +
                   (d->input_count + d->output_count) * sizeof(operand_form) +
                   d->view_count * sizeof *d->views +
                   (d->input_count + d->output_count + d->scalar_count) * sizeof(jit_parameter) +
                   order.count * (sizeof(node) + sizeof(node *) + sizeof *order.position);
    char *room =
        malloc(fixed + strlen(d->name) + 1 + strlen(d->canonical) + 1 +
               strlen(d->closed_text ?: "") + 1 + names_size(d->inputs, d->input_count) +
               names_size(d->outputs, d->output_count) + names_size(d->scalars, d->scalar_count));
    if (!room)
        workspace_out_of_memory(&d->w);
    char *strings = room + fixed;
    program *p = take(&room, sizeof *p);
    node **results = take(&room, d->result_count * sizeof(node *));
    *p = (program){.input_count = d->input_count,
                   .output_count = d->output_count,
                   .scalar_count = d->scalar_count,
                   .gradient_count = d->gradient_count,
                   .real = d->g.real,
                   .results = results,
                   .result_count = d->result_count,
                   .view_count = d->view_count,
                   .has_two_lengths = d->has_two_lengths,
                   .needs_columns = d->needs_columns,
                   .needs_rows = d->needs_rows,
                   .column_multiple = d->column_multiple + 1,
                   .open_inputs = d->open_inputs,
                   .written_inputs = d->written_inputs};
    p->closed_text = copy_string(&strings, d->closed_text ?: "");
    p->name = copy_string(&strings, d->name);
    p->canonical = copy_string(&strings, d->canonical);
    p->inputs = copy_parameters(&room, &strings, d->inputs, d->input_count);
    p->outputs = copy_parameters(&room, &strings, d->outputs, d->output_count);
    p->scalars = copy_parameters(&room, &strings, d->scalars, d->scalar_count);
    p->order = copy_nodes(&room, &order);
    copy_forms(&room, d, p);
    for (size_t i = 0; i < d->result_count; i++)
        results[i] = p->order.nodes[order.position[d->results[i]->id]];
    return p;
}
