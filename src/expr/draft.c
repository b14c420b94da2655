#include "expr/draft.h"

#include "expr/build.h"

#include <stdlib.h>
#include <string.h>

void draft_rebuild(draft *k, const graph_rules *rules, size_t shift) {
    node_order order = graph_order(&k->g, k->results, k->output_count);
    k->g = (graph){.w = &k->w, .rules = rules, .real = k->g.real};
    node **copies = workspace_alloc(&k->w, order.count, sizeof(node *));
    for (size_t i = 0; i < order.count; i++) {
        const node *n = order.nodes[i];
        copies[i] = n->op == OP_INPUT ? graph_leaf(&k->g, OP_INPUT, n->type, n->bits + shift)
                                      : build_copy(&k->g, n, &order, copies);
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

program *draft_finish(draft *d) {
    node_order order = graph_order(&d->g, d->results, d->output_count);
    size_t fixed = sizeof(program) + d->output_count * sizeof(node *) +
                   (d->input_count + d->output_count + d->scalar_count) * sizeof(jit_parameter) +
                   order.count * (sizeof(node) + sizeof(node *) + sizeof *order.position);
    char *room =
        malloc(fixed + strlen(d->name) + 1 + strlen(d->canonical) + 1 +
               names_size(d->inputs, d->input_count) + names_size(d->outputs, d->output_count) +
               names_size(d->scalars, d->scalar_count));
    if (!room)
        workspace_out_of_memory(&d->w);
    char *strings = room + fixed;
    program *p = take(&room, sizeof *p);
    node **results = take(&room, d->output_count * sizeof(node *));
    *p = (program){.input_count = d->input_count,
                   .output_count = d->output_count,
                   .scalar_count = d->scalar_count,
                   .gradient_count = d->gradient_count,
                   .real = d->g.real,
                   .results = results};
    p->name = copy_string(&strings, d->name);
    p->canonical = copy_string(&strings, d->canonical);
    p->inputs = copy_parameters(&room, &strings, d->inputs, d->input_count);
    p->outputs = copy_parameters(&room, &strings, d->outputs, d->output_count);
    p->scalars = copy_parameters(&room, &strings, d->scalars, d->scalar_count);
    p->order = copy_nodes(&room, &order);
    for (size_t i = 0; i < d->output_count; i++)
        results[i] = p->order.nodes[order.position[d->results[i]->id]];
    return p;
}
