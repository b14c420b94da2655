// Times each choice in the table of targets both ways, on this device: as it is, and as
// bench/choices.def changes it.
//
//     build/bench/choices [--quick] [--most-elements N] [--only WORDS]
//     build/bench/choices --plan TARGET UNITS
//
// --quick takes only the first job that a choice changes. --plan needs no device, and says which
// jobs each choice would change on that target. The other way is a copy of the device's record,
// with its own family, and nothing is stored: so no cache, pack or daemon sees this code.
#include "base/hash.h"
#include "compiler/toolchain.h"
#include "jit/load.h"
#include "plan/call_layout.h"
#include "timing.h"

#include <math.h>
#include <string.h>

// Of each input with a value for every element: its rows have gaps between them, its elements do,
// or it starts one element past an aligned address.
typedef enum { DENSE, GAPPED, SPREAD, SHIFTED, TRANSPOSED } input_layout;

#define JOB(name, kernel, rows, columns, layout) {#name, kernel, rows, columns, layout, true},
#define ORDERED(name, kernel, rows, columns, layout) {#name, kernel, rows, columns, layout, false},
#define CHOICE(...)
static const struct workload {
    const char *name, *kernel;
    int64_t rows, columns;
    input_layout layout;
    bool keeps_bits;
} workloads[] = {
#include "choices.def"
};
#undef JOB
#undef ORDERED
#undef CHOICE

enum {
    POOL_BYTES = 1 << 30,
    POOL_SLACK = 1 << 20,
    COMPARED_BYTES = 1 << 16,
    SCRATCH_BYTES = 1 << 26
};

typedef struct {
    device device;
    target_family family;
    tuning tuning;
} way;

typedef struct {
    jit_context *context;
    arena memory;
    way *usual;
    bool is_quick, only_plans;
    const char *only;
    int64_t most_elements;
    char *inputs, *outputs, *scratch; // on the device
    unsigned mismatches;
} bench;

typedef struct {
    placement *placement;
    layout layout;
    int64_t shape[2];
    size_t output_bytes; // of the first
} task;

static way *way_like(bench *b, const device *d) {
    way *w = arena_alloc(&b->memory, sizeof *w);
    REQUIRE(w);
    *w = (way){*d, *d->target.family, *d->target.family->tuning};
    w->family.tuning = &w->tuning;
    w->device.target.family = &w->family;
    return w;
}

static jit_tensor input_of(const struct workload *w, const program *p, size_t index,
                           const int64_t *shape, int64_t *strides, char *pool) {
    jit_dtype type = p->inputs[index].dtype;
    if (p->forms[index].level == LEVEL_COLUMN)
        return (jit_tensor){pool, type, 1, shape + 1, NULL};
    bool has_gaps = w->layout == GAPPED || w->layout == SPREAD;
    strides[0] = w->layout == TRANSPOSED ? 1 : shape[1] * (1 + has_gaps) + (w->layout == SPREAD);
    strides[1] = w->layout == TRANSPOSED ? shape[0] : 1 + (w->layout == SPREAD);
    int64_t first =
        w->layout == SHIFTED ? 1 : (int64_t)index * shape[1] * (has_gaps ? 1 : shape[0]);
    return (jit_tensor){pool + first * types[type].size, type, 2, shape, strides};
}

static void task_start(bench *b, const struct workload *w, const way *how, task *t) {
    jit_kernel *k = NULL;
    REQUIRE(kernel_intern(b->context, slice_of(w->kernel), JIT_NO_DTYPE, &k) == JIT_OK);
    const program *p = k->program;
    int64_t columns = w->columns > b->most_elements ? b->most_elements / 32 * 32 : w->columns;
    int64_t *shape = t->shape, strides[2];
    shape[0] = MIN(w->rows, b->most_elements / columns), shape[1] = columns;
    jit_tensor inputs[JIT_MAX_TENSORS], outputs[JIT_MAX_TENSORS];
    jit_output wanted[JIT_MAX_TENSORS];
    for (size_t i = 0; i < p->input_count; i++)
        inputs[i] = input_of(w, p, i, shape, strides, b->inputs);
    REQUIRE(jit_outputs_for(k, inputs, p->input_count, wanted) == JIT_OK);
    char *next = b->outputs;
    for (size_t i = 0; i < p->output_count; i++) {
        size_t bytes = types[wanted[i].dtype].size;
        for (int d = 0; d < wanted[i].rank; d++)
            bytes *= (size_t)wanted[i].shape[d];
        outputs[i] = (jit_tensor){next, wanted[i].dtype, wanted[i].rank, wanted[i].shape, NULL};
        t->output_bytes = i ? t->output_bytes : bytes;
        next += roundup(bytes, 256);
    }
    jit_call call = {0, inputs, p->input_count, outputs, p->output_count};
    REQUIRE(layout_of_call(p, &call, &t->layout) == JIT_OK &&
            load_placement(k, &how->device, &t->placement) == JIT_OK);
}

typedef struct {
    launch_sink sink;
    uint64_t hash;
} fingerprint;

static jit_status note_launch(launch_sink *sink, const planned_launch *l) {
    fingerprint *f = (fingerprint *)sink;
    const unsigned sizes[] = {l->function, l->blocks, l->lanes, l->shared_bytes};
    f->hash = hash_bytes((slice){(const char *)sizes, sizeof sizes}, f->hash);
    return JIT_OK;
}

static jit_status lend_scratch(launch_sink *sink, size_t bytes, char **memory) {
    fingerprint *f = (fingerprint *)sink;
    f->hash += bytes;
    *memory = (char *)f;
    return JIT_OK;
}

// A hash of the task's source, options and grids, from which it shows whether a choice changes it.
static uint64_t task_fingerprint(const task *t, variant_id *id) {
    const placement *p = t->placement;
    job j = placement_job(p, &t->layout, NULL);
    for (*id = 0; !(j.geometry = p->geometries[*id]) || !variant_suits(*id, &j); ++*id)
        REQUIRE(*id + 1 < VARIANT_COUNT);
    text source = {0};
    source_needs needs;
    compile_job compile = {.target = p->device->target};
    option_lists lists;
    REQUIRE(variant_emit(j.program, &compile.target, *id, &source, &needs) == JIT_OK);
    toolchain_set_options(&compile, needs, &lists);
    for (size_t i = 0; i < compile.option_count; i++)
        text_add(&source, compile.options[i]);
    fingerprint f = {{note_launch, lend_scratch}, hash_bytes(text_slice(&source), 0)};
    text_free(&source);
    REQUIRE(variants[*id]->plan(&j, &f.sink) == JIT_OK);
    return f.hash;
}

static void task_queue(const bench *b, const task *t, unsigned count) {
    job j = placement_job(t->placement, &t->layout, NULL);
    variant_id id = 0;
    REQUIRE(placement_choose(t->placement, &j, NULL, &id) == JIT_OK);
    launch_place where = {NULL, b->scratch, SCRATCH_BYTES};
    for (unsigned i = 0; i < count; i++)
        REQUIRE(placement_launch(t->placement, id, &j, where) == JIT_OK);
}

// The launches wait behind `ballast`, so that the host's time to make them is hidden.
static double seconds_behind(const bench *b, const task *ballast, const task *t, unsigned count) {
    REQUIRE(jit_sync_in(b->context, NULL) == JIT_OK);
    double start = clock_now();
    if (ballast)
        task_queue(b, ballast, 4);
    task_queue(b, t, count);
    REQUIRE(jit_sync_in(b->context, NULL) == JIT_OK);
    return clock_now() - start;
}

static const struct workload *workload_named(slice name) {
    const struct workload *w = workloads;
    for (; !slice_is(name, w->name); w++)
        REQUIRE(w + 1 < workloads + COUNT_OF(workloads));
    return w;
}

// The two take turns, and each gets its best time, since noise only adds.
static void time_both(bench *b, const task *tasks, double *seconds) {
    enum { ROUNDS = 11, QUICK_ROUNDS = 4, MOST_LAUNCHES = 200 };
    const double batch = 2e-3, short_launch = 30e-6;
    double once = seconds_behind(b, NULL, &tasks[0], 2) / 2,
           best[3] = {INFINITY, INFINITY, INFINITY};
    unsigned count = (unsigned)MIN(batch / once + 1, MOST_LAUNCHES);
    size_t rounds = b->is_quick ? QUICK_ROUNDS : ROUNDS;
    task large, *ballast = once < short_launch ? &large : NULL;
    task_start(b, workload_named(slice_of("silu")), b->usual, &large);
    for (size_t turn = 0; turn < 3 * rounds; turn++) { // the third is the ballast alone
        size_t i = turn % 3;
        double took = seconds_behind(b, ballast, &tasks[i % 2], i < 2 ? count : 0);
        best[i] = MIN(best[i], took);
    }
    for (int i = 0; i < 2; i++)
        seconds[i] = (best[i] - best[2]) / count;
}

// Of the end of the first output, which is cleared first.
static uint64_t hash_of_result(const bench *b, const task *t) {
    static char bytes[COMPARED_BYTES];
    size_t size = MIN(t->output_bytes, sizeof bytes);
    char *end = b->outputs + t->output_bytes - size;
    memset(bytes, 0, size);
    REQUIRE(jit_copy_in(b->context, end, bytes, size) == JIT_OK);
    seconds_behind(b, NULL, t, 1);
    REQUIRE(jit_copy_in(b->context, bytes, end, size) == JIT_OK);
    return hash_bytes((slice){bytes, size}, 0);
}

// False if the other way would run the job just as the usual way does.
static bool compare(bench *b, const char *choice, const struct workload *w, const way *other) {
    task tasks[2];
    variant_id ids[2];
    task_start(b, w, b->usual, &tasks[0]);
    task_start(b, w, other, &tasks[1]);
    if (task_fingerprint(&tasks[0], &ids[0]) == task_fingerprint(&tasks[1], &ids[1]) &&
        other != b->usual)
        return false;
    printf("| %s | %s, %lld x %lld | %s%s%s |", choice, w->name, (long long)tasks->shape[0],
           (long long)tasks->shape[1], variant_name(ids[0]), ids[0] == ids[1] ? "" : ", then ",
           ids[0] == ids[1] ? "" : variant_name(ids[1]));
    if (!b->only_plans) {
        bool same = hash_of_result(b, &tasks[0]) == hash_of_result(b, &tasks[1]);
        double seconds[2];
        time_both(b, tasks, seconds);
        b->mismatches += !same && w->keeps_bits;
        printf(" %.2f | %.2f | %.2fx | %s |", seconds[0] * 1e6, seconds[1] * 1e6,
               seconds[0] / seconds[1],
               same            ? "same"
               : w->keeps_bits ? "DIFFERENT"
                               : "reordered");
    }
    putchar('\n');
    fflush(stdout);
    return true;
}

static void try_choice(bench *b, const char *choice, const char *jobs, way *other) {
    if (!strstr(choice, b->only))
        return;
    other->device.lanes =
        b->usual->device.lanes * other->tuning.lanes_per_unit / b->usual->tuning.lanes_per_unit;
    bool any = false;
    for (slice rest = slice_of(jobs), name; !(any && b->is_quick) && slice_next(&rest, ' ', &name);)
        any |= compare(b, choice, workload_named(name), other);
    if (!any)
        printf("| %s | it changes none of its jobs here |\n", choice);
}

static void scale(void *numbers, size_t size, unsigned times, unsigned over) {
    for (unsigned *n = numbers; size; n++, size -= sizeof *n)
        *n = MAX(*n * times / over, *n != 0);
}

// The field is a number or an array of them.
#define SCALE(field, times, over) scale(&(field), sizeof(field), times, over)
#define TWICE(field) SCALE(field, 2, 1)
#define HALF(field) SCALE(field, 1, 2)
#define NONE(field) memset(&(field), 0, sizeof(field))
#define JOB(...)
#define ORDERED(...)
#define CHOICE(choice, jobs, ...)                                                                  \
    other = way_like(b, &b->usual->device), f = &other->family, t = &other->tuning;                \
    __VA_ARGS__;                                                                                   \
    try_choice(b, choice, jobs, other);

static void try_all(bench *b) { // NOLINT(readability-function-size)
    way *other;
    target_family *f;
    tuning *t;
#include "choices.def"
}

// Values of about 1/100 to 2 in bf16, which are finite in every other float type too.
static void fill_pools(bench *b) {
    static uint16_t values[POOL_SLACK / 2];
    size_t bytes = roundup((size_t)MIN(8 * b->most_elements, POOL_BYTES), POOL_SLACK) + POOL_SLACK;
    REQUIRE((b->inputs = jit_alloc_in(b->context, bytes)) &&
            (b->outputs = jit_alloc_in(b->context, bytes)) &&
            (b->scratch = jit_alloc_in(b->context, SCRATCH_BYTES)));
    for (uint64_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (uint16_t)(hash_bytes((slice){(char *)&i, sizeof i}, 0) & 0x83be) | 0x3c01;
    for (size_t at = 0; at < bytes; at += sizeof values)
        REQUIRE(jit_copy_in(b->context, b->inputs + at, values, sizeof values) == JIT_OK);
}

// False for a bad argument. With --plan, it makes up the device.
static bool read_arguments(bench *b, char **words, device *d) {
    for (; *words; words++) {
        if (strcmp(*words, "--quick") == 0) {
            b->is_quick = true;
        } else if (strcmp(*words, "--only") == 0 && words[1]) {
            b->only = *++words;
        } else if (strcmp(*words, "--most-elements") == 0 && words[1]) {
            int64_t most = strtoll(*++words, NULL, 10);
            b->most_elements = MIN(most, b->most_elements);
        } else if (strcmp(*words, "--plan") == 0 && words[1] && words[2]) {
            REQUIRE(target_parse(slice_of(*++words), &d->target) == JIT_OK);
            d->units = (unsigned)strtoul(*++words, NULL, 10);
            d->lanes = (int64_t)d->units * d->target.family->tuning->lanes_per_unit;
            b->only_plans = true;
        } else {
            return false;
        }
    }
    return b->most_elements >= 32;
}

int main(int count, char **words) {
    bench b = {.only = "", .most_elements = POOL_BYTES};
    device planned = {0};
    if (count < 1 || !read_arguments(&b, words + 1, &planned)) {
        fputs("usage: choices [--quick] [--most-elements N] [--only WORDS] [--plan TARGET UNITS]\n",
              stderr);
        return 2;
    }
    jit_options apart = {.cache_limit = "0",
                         .packs = "",
                         .socket = "/dev/null/none",
                         .record = "",
                         .compile = "auto",
                         .tables = "auto"};
    device_visit visit = {&planned};
    REQUIRE((b.context = jit_context_create(&apart)) &&
            (b.only_plans || context_enter(b.context, &visit) == JIT_OK));
    b.usual = way_like(&b, visit.device);
    if (b.only_plans) // a plan needs only addresses that do not overlap
        b.inputs = (char *)(1ULL << 40), b.outputs = (char *)(2ULL << 40); // NOLINT
    else
        fill_pools(&b);
    printf("%s, with %u units. Where the gain is above 1, the other way is the quicker.\n\n"
           "| The other way | Job | Variant | As it is, us | The other, us | Gain | Bits |\n"
           "|---|---|---|--:|--:|--:|---|\n",
           visit.device->target.name, visit.device->units);
    try_choice(&b, "the same way, to show the noise", "silu norm_one", b.usual);
    try_all(&b);
    if (b.mismatches)
        printf("\n%u jobs gave different bits where they must not.\n", b.mismatches);
    return b.mismatches != 0;
}
