// Costly maths on one contiguous input of 8 or 16 bits: the result for every possible input is kept
// in shared memory, and looked up.
#include "embedded.h"
#include "expr/lower.h"
#include "plan/variants/dense.h"

#include <sys/param.h>

enum { SMALL_TABLE = 256 };

static bool measure(const program *p, const target *t, geometry *g) {
    if (!elementwise_measure(p, t, g))
        return false;
    if (p->input_count == 1 && p->output_count == 1 && types[p->inputs[0].dtype].size <= 2)
        g->table_entries = 1U << 8 * types[p->inputs[0].dtype].size;
    g->shared_bytes = g->table_entries * types[p->outputs[0].dtype].size;
    if (!g->table_entries || g->shared_bytes > t->family->shared_bytes)
        return false;
    // A large table leaves room for one block on each unit, so that block is as large as can be.
    const tuning *tuned = t->family->tuning;
    bool is_large = g->table_entries > SMALL_TABLE;
    g->lanes = is_large ? tuned->largest_block : g->lanes;
    g->lane_vectors = is_large ? tuned->table.large_passes : tuned->table.small_passes;

    lowered l;
    if (program_lower(p, t->backend == BACKEND_CPU, &l) == JIT_OK)
        g->maths_cost = l.cost;
    lowered_free(&l);
    return true;
}

// In instructions: what a look-up spares an element, beyond those that run while it moves anyway.
static int64_t saving(const program *p, const tuning *tuned, const geometry *g) {
    unsigned bytes = types[p->inputs[0].dtype].size + types[p->outputs[0].dtype].size;
    return (int64_t)g->maths_cost - tuned->table.instructions_per_byte * bytes;
}

static bool can_pay(const program *p, const tuning *tuned, const geometry *g) {
    return saving(p, tuned, g) > 0;
}

// A large table that depends on no scalar is computed once. Any other is computed by each block.
static size_t constants_size(const program *p, const geometry *g) {
    return g->table_entries > SMALL_TABLE && p->scalar_count == 0 ? g->shared_bytes : 0;
}

// Each unit fills its own table before it saves anything.
static bool pays(const job *j) {
    const geometry *g = j->geometry;
    const tuning *tuned = job_tuning(j);
    if (j->layout->count < tuned->table.fewest)
        return false;
    int64_t entry_cost = constants_size(j->program, g) ? tuned->table.copy_cost : g->maths_cost;
    return j->layout->count >=
           entry_cost * g->table_entries * j->machine->units / MAX(saving(j->program, tuned, g), 1);
}

// A block pays for its table, so unless that is tiny there is just one block for each unit.
static void plan_one(const job *j, planned_launch *launch) {
    const geometry *g = j->geometry;
    dense_arguments *shape = dense_add_arguments(j, true, launch);
    unsigned rounds = MAX(howmany(shape->vectors, g->lanes * g->lane_vectors), 1);
    launch->blocks = shape->blocks =
        g->table_entries <= g->lanes ? rounds : MIN(rounds, j->machine->units);
    launch->shared_bytes = g->shared_bytes;
}

static jit_status plan(const job *j, launch_sink *sink) {
    return elementwise_plan(j, plan_one, false, sink);
}

static jit_status plan_constants(const job *j, launch_sink *sink) {
    job filling = *j;
    filling.layout = &(layout){.rank = 1, .operands = 2, .first_output = 1, .size = {1, 1}};
    return plan(&filling, sink);
}

const variant table_variant = {
    .source = {.name = "table",
               .contract = 2,
               .write = elementwise_write,
               .arguments = {embedded_dense_arguments},
               .templates = {embedded_contiguous, embedded_table}},
    .measure = measure,
    .needs = "one 8- or 16-bit input, one output, and room for every result in shared memory",
    .allows = dense_allows,
    .pays = pays,
    .plan = plan,
    .can_pay = can_pay,
    .constants_size = constants_size,
    .plan_constants = plan_constants,
};
