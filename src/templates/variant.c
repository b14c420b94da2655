#include "templates/variant.h"

#include "base/hash.h"
#include "expr/lower.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define NAME(id, name) #name,
const char *const variant_names[VARIANT_COUNT] = {VARIANTS(NAME)};

jit_status variant_named(slice name, variant_id *variant) {
    for (*variant = 0; *variant < VARIANT_COUNT; ++*variant)
        if (strncasecmp(name.data, variant_names[*variant], name.size) == 0 &&
            !variant_names[*variant][name.size])
            return JIT_OK;
#define LISTED(id, name) ", " #name
    return fail(JIT_ERROR_ARGUMENT, "unknown variant '%.*s'; the variants are %s", SLICE_ARGS(name),
                &VARIANTS(LISTED)[2]);
}

enum {
    ACCESS_BYTES = 16,
    FEWEST_GPU_LANES = 256, // with fewer, a tile's lines would be shorter than a cache line
    CPU_WIDTH = 32,         // enough 16-bit elements to fill the widest SIMD register
    // A GPU runs about this many instructions in the time that it moves a byte.
    INSTRUCTIONS_PER_BYTE = 11,
};

static unsigned widest_operand(const program *p) {
    unsigned widest = 1;
    for (size_t i = 0; i < p->input_count; i++)
        widest = MAX(widest, types[p->inputs[i].dtype].size);
    for (size_t i = 0; i < p->output_count; i++)
        widest = MAX(widest, types[p->outputs[i].dtype].size);
    return widest;
}

static unsigned table_entries(const program *p, const target *t) {
    if (p->input_count != 1 || p->output_count != 1 || types[p->inputs[0].dtype].size > 2)
        return 0;
    unsigned entries = 1U << 8 * types[p->inputs[0].dtype].size;
    return entries * types[p->outputs[0].dtype].size <= t->shared_bytes ? entries : 0;
}

static unsigned single_inputs(const program *p) {
    unsigned count = 0, bytes = 0;
    while (count < p->input_count &&
           (bytes += SINGLE_ROOM * types[p->inputs[count].dtype].size) <= MAX_TILE_BYTES)
        count++;
    return count;
}

geometry geometry_of(const program *p, const target *t, variant_id variant) {
    bool cpu = t->backend == BACKEND_CPU;
    geometry g = {.width = cpu ? CPU_WIDTH : ACCESS_BYTES / widest_operand(p),
                  .lanes = MAX(cpu ? 0 : FEWEST_GPU_LANES,
                               4 * t->wave), // a wave for each of a unit's four SIMDs
                  .passes = 1,
                  .single_inputs = single_inputs(p),
                  .table_entries = table_entries(p, t),
                  .fits_tiles = true};
    g.long_gathers = variant == VARIANT_STRIDED && g.width > 4;
    if (variant == VARIANT_TILE && !cpu)
        g.passes = 2;
    if (variant == VARIANT_TABLE && !cpu) {
        // A large table leaves room for one block on each unit, so that block is as large as can
        // be.
        g.lanes = g.table_entries > g.lanes ? 1024 : g.lanes;
        g.passes = g.table_entries > 256 ? 1 : 2;
    }
    return g;
}

table_costs table_costs_of(const program *p, const target *t) {
    table_costs costs = {0};
    if (!table_entries(p, t))
        return costs;
    lowered l;
    costs.moving =
        INSTRUCTIONS_PER_BYTE * (types[p->inputs[0].dtype].size + types[p->outputs[0].dtype].size);
    if (program_lower(p, t->backend == BACKEND_CPU, &l) == JIT_OK)
        costs.maths = l.cost;
    lowered_free(&l);
    return costs;
}

bool variant_applies(const program *p, const target *t, variant_id variant) {
    return variant != VARIANT_TABLE || table_can_pay(table_costs_of(p, t));
}

entry_name kernel_prefix(const program *p) {
    entry_name prefix;
    snprintf(prefix.name, sizeof prefix.name, "k%.12s", digest_of(slice_of(p->canonical)).hex);
    return prefix;
}

entry_name unfitted_entry(const program *p, variant_id variant) {
    entry_name entry;
    snprintf(entry.name, sizeof entry.name, "hipjit_%s_%.20s", variant_names[variant],
             kernel_prefix(p).name);
    return entry;
}

entry_name variant_entry(const program *p, variant_id variant) {
    entry_name entry = unfitted_entry(p, variant);
    size_t size = strlen(entry.name);
    if (variant == VARIANT_TILE)
        snprintf(entry.name + size, sizeof entry.name - size, "_fitted");
    return entry;
}
