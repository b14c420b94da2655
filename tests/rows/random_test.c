// Random kernels and their gradients, on random shapes and layouts. HIPJIT_TEST_SEEDS=FIRST,COUNT
// tries other kernels.
#include "base/settings.h"
#include "plan/shapes.h"
#include "plan/variants.h"
#include "rows/random_kernels.h"
#include "support/process.h"

#include <stdlib.h>

TestSuite(random, .init = sandbox_enter, .fini = sandbox_leave);

static shape random_job(const random_kernel *k, int64_t most, uint64_t *seed) {
    int64_t columns = (int64_t)exp2(random_unit(seed) * log2((double)most));
    int64_t multiple = random_next(seed) % 2 ? MAX(k->column_multiple, 64) : k->column_multiple;
    columns = roundup(columns, multiple);
    int64_t rows = (int64_t)exp2(random_unit(seed) * log2((double)MAX(most / columns, 3)));
    const shape jobs[] = {SHAPE(rows, columns), SHAPE(rows, columns),
                          SHAPE(2, howmany(rows, 6), 3, columns), SHAPE(columns)};
    return jobs[random_next(seed) % COUNT_OF(jobs)];
}

static request random_request(uint64_t *seed) {
    request r = {.placing = (placing)(random_next(seed) % 2 ? DENSE : random_next(seed) % 4)};
    r.gives_scratch = random_next(seed) % 2;
    r.seed = random_next(seed);
    return r;
}

static const char *described(const random_kernel *k, shape job, const request *r) {
    return formatted("%s\nin %s, on %s, placing %d", k->text, jit_dtype_name(k->dtypes[0]),
                     shape_text_of(job.rank, job.extents).text, r->placing);
}

static void check_values(const random_kernel *k, uint64_t *seed) {
    shape job = random_job(k, (int64_t)size_cap(100000), seed);
    request r = random_request(seed);
    random_inputs(k, job, seed, r.inputs);
    evaluated wanted[KERNEL_OUTPUTS];
    random_kernel_evaluate(k, r.inputs, wanted);
    results got = launch_text(k->text, r);
    long double rounding = k->dtypes[0] == F64 ? 2e-15L : 1e-6L,
                stored = k->dtypes[0] == BF16 ? 0x1p-8 : 0;
    for (int i = 0; i < KERNEL_OUTPUTS; i++) {
        const long double *values = wanted[i].value.at, *doubts = wanted[i].doubt.at;
        cr_assert(got.at[i].count == wanted[i].value.count, "%s", described(k, job, &r));
        int64_t at = 0;
        while (at < got.at[i].count &&
               fabsl(got.at[i].at[at] - values[at]) <=
                   rounding * doubts[at] + stored * fabsl(values[at]) + 1e-30L)
            at++;
        cr_assert(at == got.at[i].count, "%s\nelement %jd of output %d is %.12Lg, not %.12Lg",
                  described(k, job, &r), at, i, got.at[i].at[at], values[at]);
    }
}

// The sum of the outputs, each times its gradient, once an input has moved along `direction`.
static long double moved_total(const random_kernel *k, const request *r, int moved, array direction,
                               long double distance, long double *doubt) {
    array inputs[KERNEL_INPUTS];
    for (int i = 0; i < KERNEL_INPUTS; i++)
        inputs[i] = r->inputs[KERNEL_OUTPUTS + i];
    inputs[moved] = array_moved(inputs[moved], direction, distance);
    evaluated outputs[KERNEL_OUTPUTS];
    random_kernel_evaluate(k, inputs, outputs);
    long double total = 0;
    for (int i = 0; i < KERNEL_OUTPUTS; i++)
        for (int64_t at = 0; at < outputs[i].value.count; at++) {
            total += outputs[i].value.at[at] * r->inputs[i].at[at];
            *doubt += outputs[i].doubt.at[at];
        }
    return total;
}

static void check_gradients(const random_kernel *k, uint64_t *seed) {
    shape job = random_job(k, (int64_t)size_cap(3000), seed);
    request r = random_request(seed);
    array *inputs = r.inputs + KERNEL_OUTPUTS;
    for (int i = 0; i < KERNEL_INPUTS; i++)
        inputs[i] = array_random(F64, shape_of(k->steps[i].spread, job), seed);
    for (int i = 0; i < KERNEL_OUTPUTS; i++)
        r.inputs[i] =
            array_random(F64, shape_of(k->steps[k->count - KERNEL_OUTPUTS + i].spread, job), seed);
    results got = launch_text(formatted("backward %s", k->text), r);
    for (int i = 0; i < KERNEL_INPUTS; i++) {
        const long double distance = 1e-8L;
        array direction = array_random(F64, inputs[i].shape, seed);
        long double doubt = 0, slope = 0;
        long double rise = moved_total(k, &r, i, direction, distance, &doubt) -
                           moved_total(k, &r, i, direction, -distance, &doubt);
        cr_assert(got.at[i].count == direction.count, "%s", described(k, job, &r));
        for (int64_t at = 0; at < direction.count; at++)
            slope += got.at[i].at[at] * direction.at[at];
        cr_assert(fabsl(slope - rise / (2 * distance)) <= 1e-5L * fabsl(slope) + 1e-8L * doubt,
                  "%s\nthe slope in v%d is %.12Lg, not %.12Lg", described(k, job, &r), i, slope,
                  rise / (2 * distance));
    }
}

static void for_each_kernel(uint64_t first, uint64_t count, bool of_gradients) {
    static const jit_dtype dtypes[] = {F32, BF16, F32, F64};
    char *chosen = (char *)environment_get("HIPJIT_TEST_SEEDS");
    if (chosen) {
        first += strtoull(chosen, &chosen, 10);
        count = *chosen ? strtoull(chosen + 1, NULL, 10) : count;
    }
    for (uint64_t number = first; number < first + count; number++) {
        uint64_t seed = number;
        random_kernel k = random_kernel_of(of_gradients ? F64 : dtypes[number % 4], &seed);
        for (int round = 0; round < (of_gradients ? 4 : 12); round++) {
            (of_gradients ? check_gradients : check_values)(&k, &seed);
            arrays_forget();
        }
    }
}

static void kernels_match_the_evaluator(unsigned wave) {
    for_each_kernel((uint64_t)1000 * wave, wave ? 3 : 6, false);
}
TEST_WITH_WAVES(random, kernels_match_the_evaluator)

static void gradients_match_differences(unsigned wave) {
    for_each_kernel((uint64_t)1000 * wave + 500, wave ? 1 : 3, true);
}
TEST_WITH_WAVES(random, gradients_match_differences)

static void emit_for_gfx942(const program *p, text *source) {
    target t;
    assert_made(p);
    assert_ok(target_parse(slice_of("gfx942"), &t));
    assert_ok(variant_emit(p, &t, VARIANT_HELD, source, NULL));
}

// A pack is migrated from its canonical texts.
Test(random, canonical_text_gives_the_same_code) {
    for (uint64_t number = 0; number < 200; number++) {
        uint64_t seed = number;
        const char *kernel =
            formatted("%s%s", number % 2 ? "backward " : "", random_kernel_of(F32, &seed).text);
        text sources[2] = {0};
        program *first = program_parse(slice_of(kernel), BF16, NULL);
        emit_for_gfx942(first, &sources[0]);
        program *second = program_parse_stored(slice_of(first->canonical));
        emit_for_gfx942(second, &sources[1]);
        cr_assert(slices_equal(text_slice(&sources[0]), text_slice(&sources[1])), "%s", kernel);
        text_free(&sources[0]), text_free(&sources[1]);
        program_free(first), program_free(second);
    }
}

Test(random, kernels_compile_for_both_of_amds_waves) {
    require_recent_hiprtc();
    for (uint64_t number = 0; number < 6; number++) {
        uint64_t seed = number;
        const char *kernel = random_kernel_of(F32, &seed).text;
        const char *forms[] = {"held", "looped", "ragged"};
        outcome compiled =
            HIPJIT("compile", kernel, "--dtype", number < 5 ? "bf16" : "f64", "--arch",
                   number % 2 ? "gfx942" : "gfx1100", "--variant", forms[number % 3]);
        cr_expect(compiled.status == 0, "%s: %s", kernel, compiled.err);
    }
}
