#include "deploy/batches.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

// A compile costs about as much to start as one kernel adds to it, while a hit reads and loads the
// whole module. Between these bounds a kernel's own hash says whether it ends a batch, so that a
// new line changes a batch or two and the others are still in the cache.
enum { FEWEST_KERNELS = 6, MOST_KERNELS = 14, ENDING_ODDS = 4, MOST_TEXT = 8192 };
// A kernel with levels is about this many times the code, so fewer of them fill a module.
enum { LEVELS_WEIGHT = 4 };

static size_t weight_of(const program *p) {
    return p && program_has_levels(p) ? LEVELS_WEIGHT : 1;
}

// Users' sources come first, so that none falls in a batch of kernels.
static int compare_kernels(const void *a, const void *b) {
    const manifest_kernel *first = a, *second = b;
    if (first->kind != second->kind)
        return first->kind == REQUEST_SOURCE ? -1 : 1;
    slice x = manifest_meaning(first), y = manifest_meaning(second);
    return memcmp(x.data, y.data, MIN(x.size, y.size)) ?: (x.size > y.size) - (x.size < y.size);
}

static int compare_targets(const void *a, const void *b) {
    return strcmp((*(const target *const *)a)->name, (*(const target *const *)b)->name);
}

static int compare_batches(const void *a, const void *b) {
    const batch *x = a, *y = b;
    return (x->effort < y->effort) - (x->effort > y->effort) ?: x->serial < y->serial ? -1 : 1;
}

// Most of a variant's code moves its operands. The built-in header costs about as much as this
// many.
static size_t effort_of(const code_request *request) {
    enum { HEADER_EFFORT = 20 };
    const program *p = request->program;
    return request->kind == REQUEST_KERNEL ? (p->input_count + p->output_count) * weight_of(p)
                                           : HEADER_EFFORT;
}

// How many of these kernels, from the first, make a batch.
static size_t batch_length(const manifest_kernel *kernels, size_t available) {
    size_t count = 0, weight = 0, text_size = 0;
    for (bool ends = false; !ends && count < available;) {
        const manifest_kernel *k = &kernels[count++];
        text_size += manifest_meaning(k).size;
        weight += weight_of(k->program);
        ends = k->kind == REQUEST_SOURCE || weight >= MOST_KERNELS || text_size > MOST_TEXT ||
               (weight >= FEWEST_KERNELS && hash_bytes(manifest_meaning(k), 0) % ENDING_ODDS == 0);
    }
    return count;
}

static jit_status add_batch(const manifest_kernel *kernels, size_t count, const target *t, arena *a,
                            batches *out) {
    batch b = {.requests = arena_alloc(a, count * VARIANT_COUNT * sizeof *b.requests),
               .lines = arena_alloc(a, count * VARIANT_COUNT * sizeof *b.lines),
               .serial = out->count};
    if (!b.requests || !b.lines)
        return fail_memory();
    for (size_t i = 0; i < count; i++)
        for (size_t added = manifest_requests(&kernels[i], t, &b.requests[b.count]); added; added--)
            b.lines[b.count++] = kernels[i].line;
    for (size_t i = 0; i < b.count; i++)
        b.effort += effort_of(&b.requests[i]);
    if (b.count)
        out->items[out->count++] = b;
    out->request_count += b.count;
    out->left_out += !b.count;
    return JIT_OK;
}

jit_status batches_deal(manifest *m, const target_list *targets, arena *a, batches *out) {
    *out = (batches){.items = arena_alloc(a, m->count * targets->count * sizeof *out->items)};
    manifest_kernel *wanted = arena_alloc(a, m->count * sizeof *wanted);
    if (!out->items || !wanted)
        return fail_memory();
    if (m->count)
        qsort(m->kernels, m->count, sizeof *m->kernels, compare_kernels);
    const target *sorted[MAX_TARGETS];
    for (size_t i = 0; i < targets->count; i++)
        sorted[i] = &targets->items[i];
    qsort(sorted, targets->count, sizeof *sorted, compare_targets);
    for (const target **t = sorted; t < sorted + targets->count; t++) {
        size_t count = 0;
        for (size_t i = 0; i < m->count; i++)
            if (m->kernels[i].targets >> (*t - targets->items) & 1)
                wanted[count++] = m->kernels[i];
        for (size_t at = 0, length; at < count; at += length) {
            length = batch_length(wanted + at, count - at);
            TRY(add_batch(wanted + at, length, *t, a, out));
        }
    }
    qsort(out->items, out->count, sizeof *out->items, compare_batches);
    return JIT_OK;
}
