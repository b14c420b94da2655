// How long each elementwise op takes to compile, beside a plain kernel of one element that calls
// the vendor's function of that name. It needs no GPU.
//
//     build/bench/op_compiles TARGET TYPE [EXPRESSION]...
//
// The times are the worker's CPU time, and the least of a few turns.
#include "compiler/choice.h"
#include "compiler/toolchain.h"
#include "expr/ops.h"
#include "expr/types.h"
#include "plan/variants.h"
#include "timing.h"

#include <math.h>
#include <string.h>

enum { TURNS = 3 };

typedef struct {
    settings settings;
    target target;
    jit_dtype type;
    worker worker;
} bench;

typedef struct {
    char call[128];
    double ours, plain; // infinite if there is no such kernel
} row;

static double worker_seconds(const worker *w) {
    clockid_t clock = 0;
    struct timespec used = {0};
    if (w->process.pid)
        REQUIRE(clock_getcpuclockid(w->process.pid, &clock) == 0 &&
                clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static double time_job(bench *b, const compile_job *job) {
    compiled result = {0};
    double start = worker_seconds(&b->worker);
    jit_status status = choice_compile(&b->settings, &b->worker, job, &result, NULL);
    compiled_free(&result);
    return status ? INFINITY : worker_seconds(&b->worker) - start;
}

static void measure(bench *b, const char *maths, const char *vendors, row *r) {
    program *p = program_parse(slice_of(maths), b->type, NULL);
    text source = {0}, plain = {0};
    source_needs needs;
    REQUIRE(p && variant_emit(p, &b->target, VARIANT_DENSE, &source, &needs) == JIT_OK);
    compile_job ours = {.target = b->target, .source = source.data};
    option_lists lists;
    toolchain_set_options(&ours, needs, &lists);
    const char *real = b->type == JIT_F64 ? "double" : "float";
    text_format(&plain,
                "extern \"C\" __global__ void op(%s *y, const %s *in, float alpha, size_t n) {\n"
                "    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;\n"
                "    if (i < n) { %s x = in[i]; y[i] = %s; }\n}\n",
                real, real, real, vendors);
    *r = (row){.ours = INFINITY, .plain = INFINITY};
    snprintf(r->call, sizeof r->call, "%s", maths);
    for (int turn = 0; turn < TURNS; turn++) {
        r->ours = fmin(r->ours, time_job(b, &ours));
        if (!turn || isfinite(r->plain))
            r->plain = fmin(r->plain, time_job(b, &(compile_job){b->target, .source = plain.data}));
    }
    REQUIRE(isfinite(r->ours));
    text_free(&source);
    text_free(&plain);
    program_free(p);
}

static bool measure_op(bench *b, op_id op, row *r) {
    const op_signature *s = op_signature_of(op);
    if (!op_is_listed(op) || op_is_sign(op) || !s->arity || ops[op].role != ROLE_PLAIN)
        return false;
    text operands = {0};
    for (unsigned i = 0; i < s->required; i++)
        text_format(&operands, "%s%s", i ? ", " : "",
                    s->parameters[i].kind == PARAMETER_INT        ? "(int)alpha"
                    : i && s->parameters[0].kind != PARAMETER_INT ? "x + alpha"
                                                                  : "x");
    char maths[sizeof r->call], vendors[sizeof r->call];
    snprintf(maths, sizeof maths, "%.*s(%s)", SLICE_ARGS(s->name), text_string(&operands));
    snprintf(vendors, sizeof vendors, "%.*s%s(%s)", SLICE_ARGS(s->name),
             b->type == JIT_F64 ? "" : "f", text_string(&operands));
    text_free(&operands);
    program *p = program_parse(slice_of(maths), b->type, NULL); // some take only integers
    if (p)
        measure(b, maths, vendors, r);
    program_free(p);
    return p;
}

static int slowest_first(const void *a, const void *b) {
    return compare_doubles(&((const row *)b)->ours, &((const row *)a)->ours);
}

int main(int count, char **words) {
    static row rows[OP_COUNT];
    arena memory = {0};
    bench b = {0};
    REQUIRE(count >= 3 && count - 3 <= OP_COUNT &&
            settings_load(&b.settings, NULL, &memory) == JIT_OK &&
            target_parse(slice_of(words[1]), &b.target) == JIT_OK &&
            type_require(words[2], &b.type) == JIT_OK);
    b.worker.program = b.settings.named.worker;
    size_t measured = 0;
    for (int i = 3; i < count; i++)
        measure(&b, words[i], words[i], &rows[measured++]);
    for (op_id op = 0; count == 3 && op < OP_COUNT; op++)
        measured += measure_op(&b, op, &rows[measured]);
    worker_stop(&b.worker);
    qsort(rows, measured, sizeof *rows, slowest_first);
    printf("| %s, %s | hipjit, ms | a plain kernel, ms |\n|---|--:|--:|\n", words[1], words[2]);
    for (const row *r = rows; r < rows + measured; r++)
        printf(isfinite(r->plain) ? "| `%s` | %.0f | %.0f |\n" : "| `%s` | %.0f | |\n", r->call,
               r->ours * 1e3, r->plain * 1e3);
    arena_free(&memory);
    return 0;
}
