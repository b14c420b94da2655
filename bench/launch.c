// The host's time for a warm launch, beside the vendor's own call with the same kernel and
// arguments.
#include "device/gpu.h"
#include "jit/load.h"
#include "plan/call_layout.h"
#include "timing.h"

#include <string.h>

enum { ROUNDS = 201, CALLS = 200, ROWS = 4, WIDTH = 1024, RAGGED_ROWS = 65, RAGGED_WIDTH = 67 };

typedef struct {
    jit_kernel *kernel;
    jit_call call;
    bool by_apply;
    device_launch seen; // what the library passes to the back end
    uint64_t words[512];
} subject;

static subject *recording;

static jit_status record(const device *d, const device_launch *launch) {
    (void)d;
    recording->seen = *launch;
    // Every variant's arguments here are shorter than this, and the library's buffer is longer.
    memcpy(recording->words, launch->arguments[0], 1024);
    return JIT_OK;
}

static void learn_arguments(subject *s) {
    layout l;
    REQUIRE(jit_launch(s->kernel, &s->call) == JIT_OK &&
            layout_of_call(s->kernel->program, &s->call, &l) == JIT_OK);
    placement spy = *s->kernel->placements;
    job j = placement_job(&spy, &l, NULL);
    variant_id id = 0;
    REQUIRE(placement_choose(&spy, &j, NULL, &id) == JIT_OK);
    device d = *spy.device;
    d.backend = &(backend){.launch = record};
    spy.device = &d;
    recording = s;
    REQUIRE(placement_launch(&spy, id, &j, (launch_place){0}) == JIT_OK);
}

static double time_library(const subject *s) {
    const jit_call *call = &s->call;
    REQUIRE(jit_sync(NULL) == JIT_OK);
    double start = clock_now();
    for (int i = 0; i < CALLS; i++)
        REQUIRE((s->by_apply ? jit_apply(s->kernel, call->outputs->data, call->inputs->data,
                                         ROWS * WIDTH, NULL)
                             : jit_launch(s->kernel, call)) == JIT_OK);
    return (clock_now() - start) / CALLS;
}

static double time_vendor(subject *s, const gpu_runtime *runtime) {
    const device_launch *l = &s->seen;
    REQUIRE(jit_sync(NULL) == JIT_OK);
    double start = clock_now();
    for (int i = 0; i < CALLS; i++)
        REQUIRE(runtime->launch(l->function, l->grid[0], 1, 1, l->block[0], 1, 1, l->shared_bytes,
                                NULL, (void *[]){s->words}, NULL) == 0);
    return (clock_now() - start) / CALLS;
}

static void compare(const char *name, subject *s) {
    REQUIRE(s->kernel);
    backend_kind kind = s->kernel->context->device.backend;
    double ours[ROUNDS], bare[ROUNDS];
    learn_arguments(s);
    for (int round = 0; round < ROUNDS; round++) {
        ours[round] = time_library(s);
        bare[round] = kind == BACKEND_CPU
                          ? 0
                          : time_vendor(s, kind == BACKEND_HIP ? &hip_runtime : &cuda_runtime);
    }
    double library = quantile(ours, ROUNDS, 0.5), vendor = quantile(bare, ROUNDS, 0.5);
    printf("| %s | %.2f |", name, library * 1e6);
    printf(vendor ? " %.2f | %.2fx |\n" : " | |\n", vendor * 1e6, library / vendor);
}

int main(void) {
    uint16_t *in = jit_alloc(2 * ROWS * WIDTH * sizeof *in),
             *out = jit_alloc(2 * ROWS * WIDTH * sizeof *out);
    REQUIRE(in && out);
    const int64_t shape[] = {ROWS, WIDTH}, gapped[] = {2 * WIDTH, 1},
                  ragged[] = {RAGGED_ROWS, RAGGED_WIDTH};
    jit_tensor x = {in, F16, 2, shape, NULL}, y = {out, F16, 2, shape, NULL};
    jit_tensor halves[] = {{in, F16, 2, shape, gapped}, {in + WIDTH, F16, 2, shape, gapped}};
    jit_kernel *silu = jit_unary("x/(1+expf(-x))", F16);
    jit_call unary = {.inputs = &x, .input_count = 1, .outputs = &y, .output_count = 1};

    printf(
        "Microseconds a launch on %s\n\n| | hipjit | vendor's call | ratio |\n|---|--:|--:|--:|\n",
        jit_target(NULL));
    compare("`jit_apply`", &(subject){silu, unary, true});
    compare("`jit_launch`, contiguous", &(subject){silu, unary});
    compare("`jit_launch`, SwiGLU on two halves",
            &(subject){jit_define("f(a: f16, b: f16) -> f16 { silu(a)*b }"),
                       {.inputs = halves, .input_count = 2, .outputs = &y, .output_count = 1}});
    jit_tensor across = {in, F16, 2, ragged, (const int64_t[]){1, RAGGED_ROWS}};
    compare("`jit_launch`, transposed",
            &(subject){silu,
                       {.inputs = &across,
                        .input_count = 1,
                        .outputs = &(jit_tensor){out, F16, 2, ragged, NULL},
                        .output_count = 1}});
    return 0;
}
