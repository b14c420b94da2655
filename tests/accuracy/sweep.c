#include "accuracy/sweep.h"

#include "accuracy/samples.h"
#include "oracle/batch.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VALUE = -1 }; // in place of the index of the input that a gradient belongs to

// One result of a kernel.
typedef struct {
    long double inputs[MAX_INPUTS], dy, got, exact;
    int part;
} outcome;

typedef struct {
    double ulps;
    outcome at;
    size_t judged;
} worst;

typedef struct {
    const reference *r;
    const format *in, *gradient;
    bool on_gpu;
    worst forward, backward;
} trial;

static long double part_of(const exact_result *e, const outcome *o) {
    return o->part == VALUE ? e->value : o->dy * e->slopes[o->part];
}

// The distance to the exact results at inputs within 2 ULP. Those of a continuous function fill the
// range between any two of them.
static double error_nearby(const trial *t, const outcome *o) {
    long double low = o->exact, high = o->exact;
    for (size_t k = 0; k < t->r->arity; k++)
        for (int steps = -2; steps <= 2 && isfinite(o->inputs[k]); steps++) {
            long double moved[MAX_INPUTS];
            memcpy(moved, o->inputs, sizeof moved);
            for (int i = 0; i < abs(steps); i++)
                moved[k] = t->in->bits == 32
                               ? nextafterf((float)moved[k], (float)steps * INFINITY)
                               : nextafter((double)moved[k], steps * (double)INFINITY);
            exact_result e = reference_at(t->r, t->in, moved);
            low = fminl(low, part_of(&e, o));
            high = fmaxl(high, part_of(&e, o));
        }
    return format_error(t->in, o->got, isnan(o->exact) ? NAN : fminl(fmaxl(o->got, low), high));
}

static void judge(trial *t, const outcome *o) {
    const rules *rules = &t->r->rules;
    bool value = o->part == VALUE;
    const format *out = value ? t->in : t->gradient;
    worst *w = value ? &t->forward : &t->backward;
    double ulps = format_error(out, o->got, o->exact);
    if (value && o->got == 0 && ulps < 1 && !rules->any_zero && out->specials != FNUZ &&
        !signbit(o->got) != !signbit(o->exact))
        ulps = INFINITY;
    else if (ulps > w->ulps && out->bits > 16 && !(value && rules->at_the_input))
        ulps = error_nearby(t, o);
    if (t->on_gpu && out->bits == 64 && fabsl(o->inputs[0]) > 8 &&
        fabsl(o->got - o->exact) < rules->absolute)
        ulps = 0;
    w->judged++;
    if (ulps > w->ulps || w->judged == 1)
        *w = (worst){ulps, *o, w->judged};
}

// A gradient is owed where the op has a value and a slope. With several inputs, only where all are
// finite: the limit may depend on the direction.
static bool owes_gradient(const trial *t, const outcome *o, const exact_result *e) {
    for (size_t k = 0; k < t->r->arity; k++)
        if (isnan(o->inputs[k]) || (t->r->arity > 1 && isinf(o->inputs[k])))
            return false;
    long double slope = e->slopes[o->part];
    // At the edge of a domain, -0 has no side of its own to give an infinite slope its sign.
    if (isinf(slope) && o->inputs[0] == 0 && signbit(o->inputs[0]))
        return false;
    const format *compute = format_of(t->in->bits == 64 ? JIT_F64 : JIT_F32);
    bool overflows = t->r->rules.slope_overflows_from &&
                     t->in->bits >= t->r->rules.slope_overflows_from &&
                     fmaxl(fabsl(slope), fabsl(e->value)) > format_largest(compute);
    return !isnan(slope) && !(overflows && fabsl(o->dy) < 1);
}

// From 2^-8 to 1 in size, of either sign.
static long double draw_gradient(uint64_t *seed) {
    long double size = ldexpl(1 + random_unit(seed), -(int)random_between(seed, 1, 8));
    return random_next(seed) % 2 ? -size : size;
}

typedef struct {
    void *dy, *dx[MAX_INPUTS];
} backward_run;

static void *allocate(size_t count) {
    void *array = calloc(count, sizeof(uint64_t));
    assert_made(array);
    return array;
}

static backward_run run_backward(const trial *t, jit_kernel *kernel, const samples *s, bool ones) {
    backward_run run = {allocate(s->count)};
    const void *inputs[1 + MAX_INPUTS] = {run.dy};
    uint64_t seed = 1;
    for (size_t i = 0; i < s->count; i++)
        code_set(run.dy, t->gradient->type, i,
                 format_encode(t->gradient, ones ? 1 : draw_gradient(&seed)));
    for (size_t k = 0; k < t->r->arity; k++) {
        inputs[1 + k] = s->inputs[k];
        run.dx[k] = allocate(s->count);
    }
    run_dense(NULL, jit_backward(kernel), inputs, run.dx, s->count, NULL);
    return run;
}

static long double value_at(const format *f, const void *array, size_t index) {
    return format_decode(f, code_at(array, f->type, index));
}

static void run_trial(trial *t, jit_kernel *kernel) {
    samples s = samples_make(t->r, t->in);
    void *values = allocate(s.count);
    run_dense(NULL, kernel, (const void *const *)s.inputs, &values, s.count, NULL);
    backward_run runs[] = {run_backward(t, kernel, &s, true), run_backward(t, kernel, &s, false)};
    for (size_t i = 0; i < s.count; i++) {
        outcome o = {.part = VALUE, .got = value_at(t->in, values, i)};
        for (size_t k = 0; k < t->r->arity; k++)
            o.inputs[k] = value_at(t->in, s.inputs[k], i);
        exact_result e = reference_at(t->r, t->in, o.inputs);
        o.exact = e.value;
        judge(t, &o);
        for (o.part = 0; o.part < (int)t->r->arity; o.part++)
            for (size_t run = 0; run < COUNT_OF(runs); run++) {
                o.dy = value_at(t->gradient, runs[run].dy, i);
                o.got = value_at(t->gradient, runs[run].dx[o.part], i);
                o.exact = part_of(&e, &o);
                if (owes_gradient(t, &o, &e))
                    judge(t, &o);
            }
    }
    for (size_t run = 0; run < COUNT_OF(runs); run++) {
        free(runs[run].dy);
        for (size_t k = 0; k < MAX_INPUTS; k++)
            free(runs[run].dx[k]);
    }
    free(values);
    samples_free(&s);
}

static void conclude(const trial *t, const worst *w, const char *direction) {
    const rules *rules = &t->r->rules;
    double bound = w == &t->forward ? rules->ulps : 4;
    bound = t->in->bits == 64 ? fmax(bound, rules->f64_ulps) : t->in->bits == 32 ? bound : 1;
    const char *type = jit_dtype_name(t->in->type);
    const outcome *o = &w->at;
    cr_expect(w->judged > 0, "%s, %s %s: nothing was judged", t->r->kernel, type, direction);
    cr_expect(w->ulps <= bound,
              "%s, %s %s: %.2f ULP at (%.17Lg, %.17Lg, %.17Lg, %.17Lg), dy %Lg, part %d: "
              "%.17Lg, not %.17Lg",
              t->r->kernel, type, direction, w->ulps, o->inputs[0], o->inputs[1], o->inputs[2],
              o->inputs[3], o->dy, o->part, o->got, o->exact);
    const char *path = getenv("HIPJIT_TEST_ULP_FILE");
    if (!path)
        return;
    FILE *file = fopen(path, "ae");
    assert_made(file);
    fprintf(file, "%s\t%s\t%s\t%s\t%.3f\n", jit_target(NULL), t->r->kernel, type, direction,
            w->ulps);
    cr_assert(fclose(file) == 0);
}

static const char *definition_of(const reference *r, const format *f) {
    const char *type = jit_dtype_name(f->type), *inputs = "";
    for (size_t k = 0; k < r->arity; k++)
        inputs = formatted("%s%c: %s,", inputs, "xyzw"[k], type);
    return formatted("f(%s) -> %s { %s }", inputs, type, r->kernel);
}

// An op of several inputs is only sampled, so the 8-bit formats would add nothing to f16 and bf16.
static bool applies(const reference *r, const format *f) {
    return r->arity == 1 || f->bits > 8;
}

void sweep(const reference *r) {
    static batch b;
    for (const format *f = formats; f < formats + FORMAT_COUNT; f++)
        if (applies(r, f)) {
            batch_add(&b, definition_of(r, f), JIT_NO_DTYPE);
            batch_add(&b, formatted("backward %s", definition_of(r, f)), JIT_NO_DTYPE);
        }
    batch_compile(&b);
    const char *target = jit_target(NULL);
    for (const format *f = formats; f < formats + FORMAT_COUNT; f++) {
        if (!applies(r, f))
            continue;
        trial t = {.r = r,
                   .in = f,
                   .gradient = f->bits == 8 ? format_of(JIT_BF16) : f,
                   .on_gpu = !strncmp(target, "gfx", 3) || !strncmp(target, "sm_", 3)};
        run_trial(&t, jit_define(definition_of(r, f)));
        conclude(&t, &t.forward, "forward");
        conclude(&t, &t.backward, "backward");
    }
}
