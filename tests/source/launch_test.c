// Users' source on whichever GPU HIPJIT_DEVICE names.
#include "base/target.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <stdio.h>

TestSuite(launch, .init = sandbox_enter, .fini = sandbox_leave);

static target require_gpu(void) {
    target t;
    assert_made(jit_target(NULL));
    assert_ok(target_parse(slice_of(jit_target(NULL)), &t));
    if (t.backend == BACKEND_CPU) {
        sandbox_leave();
        fprintf(stderr, "skipped: %s needs a GPU\n", criterion_current_test->name);
        cr_skip_test();
    }
    return t;
}

// The entry's parameters are a pointer to a copy of `data`, and an int.
static void run(jit_context *c, const jit_source_code *code, jit_source_call call, void *data,
                size_t bytes, int number) {
    jit_function *f = jit_source_in(c, code);
    assert_made(f);
    void *memory = jit_alloc_in(c, bytes);
    assert_ok(jit_copy_in(c, memory, data, bytes));
    call.arguments = (void *[]){&memory, &number};
    assert_ok(jit_source_launch(f, &call));
    assert_ok(jit_copy_in(c, data, memory, bytes));
    assert_ok(jit_free_in(c, memory));
}

static const jit_source_call one_lane = {.grid = {1, 1, 1}, .block = {1, 1, 1}};

#define ENTRY(parameter, body)                                                                     \
    .entry = "k", .text = "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n"              \
                          "extern \"C\" __global__ void k(" parameter ", int n) {" body "}"

Test(launch, atomics_count_every_lane_of_a_three_dimensional_grid) {
    require_gpu();
    const jit_source_code code = {ENTRY(
        "int *y", "atomicAdd(y, n);"
                  "atomicMax(y + 1, (int)(blockIdx.x*100 + blockIdx.y*10 + blockIdx.z));"
                  "atomicMax(y + 2, (int)(threadIdx.x*100 + threadIdx.y*10 + threadIdx.z));")};
    int y[3] = {0};
    run(NULL, &code, (jit_source_call){.grid = {2, 3, 4}, .block = {7, 5, 3}}, y, sizeof y, 2);
    cr_assert(y[0] == 2 * 24 * 105 && y[1] == 123 && y[2] == 642, "%d %d %d", y[0], y[1], y[2]);
    run(NULL, &code, (jit_source_call){.grid = {0, 1, 1}, .block = {1, 1, 1}}, y, sizeof y, 2);
    cr_assert_eq(y[0], 2 * 24 * 105);
    assert_fails(
        jit_source_launch(jit_source(&code), &(jit_source_call){.grid = {1}, .block = {1}}),
        JIT_ERROR_ARGUMENT, "must be 1");
    cr_assert(jit_source(&code) == jit_source(&code) && jit_count(NULL, JIT_COMPILES) == 1);
}

Test(launch, shuffles_and_ballots_span_a_wave) {
    unsigned wave = require_gpu().family->wave;
    const jit_source_code code = {
        ENTRY("unsigned long long *y",
              "int sum = threadIdx.x;"
              "for (int step = warpSize/2; step; step /= 2) sum += __shfl_down(sum, step);"
              "unsigned long long odd = __ballot(threadIdx.x & 1);"
              "if (threadIdx.x == 0) y[0] = sum, y[1] = odd;")};
    uint64_t y[2] = {0};
    run(NULL, &code, (jit_source_call){.grid = {1, 1, 1}, .block = {wave, 1, 1}}, y, sizeof y, 0);
    cr_assert_eq(y[0], wave * (wave - 1) / 2);
    cr_assert_eq(y[1], 0xAAAAAAAAAAAAAAAA >> (64 - wave));
}

Test(launch, vectors_and_halves_pass_through_dynamic_shared_memory) {
    unsigned shared = MIN(require_gpu().family->shared_bytes, 60 * 1024);
    const jit_source_code code = {ENTRY("float4 *y",
                                        "extern __shared__ float4 kept[];"
                                        "kept[n - 1 - threadIdx.x] = y[threadIdx.x];"
                                        "__syncthreads();"
                                        "float4 v = kept[n - 64 + threadIdx.x];"
                                        "v.w = __half2float(__float2half(v.w + 0.01f));"
                                        "y[threadIdx.x] = v;")};
    float y[64][4];
    for (int i = 0; i < 64 * 4; i++)
        y[i / 4][i % 4] = (float)(100 + i);
    run(NULL, &code, (jit_source_call){.grid = {1, 1, 1}, .block = {64, 1, 1}, shared}, y, sizeof y,
        (int)(shared / sizeof y[0]));
    for (int i = 0; i < 64 * 4; i++)
        cr_assert_eq(y[63 - i / 4][i % 4], (float)(100 + i));
}

static int answer(jit_context *c, const char *header) {
    const jit_source_code code = {
        .text = "#include \"v.h\"\nextern \"C\" __global__ void k(int *y, int n) { *y = V*n + W; }",
        .entry = "k",
        .options = (const char *[]){"-DW=2"},
        .option_count = 1,
        .headers = (jit_header[]){{"v.h", header}},
        .header_count = 1};
    int y = 0;
    run(c, &code, one_lane, &y, sizeof y, 10);
    return y;
}

Test(launch, a_source_goes_through_the_cache_and_a_recorded_pack) {
    require_gpu();
    jit_context *c = jit_context_create(&(jit_options){.record = sandbox_path("m")});
    cr_assert(answer(c, "#define V 4") == 42 && answer(c, "#define V 5") == 52);
    jit_context_destroy(c);
    c = jit_context_create(NULL);
    cr_assert(answer(c, "#define V 5") == 52 && jit_count(c, JIT_CACHE_HITS) == 1);
    jit_context_destroy(c);

    const char *pack = sandbox_path("pack"), *none = sandbox_path("none");
    assert_ok(jit_prewarm(&(jit_prewarm_options){.manifest = sandbox_path("m"), .pack = pack}));
    c = jit_context_create(
        &(jit_options){.packs = pack, .compile = "never", .cache_dir = none, .worker = none});
    cr_assert(answer(c, "#define V 4") == 42 && jit_count(c, JIT_PACK_HITS) == 1);
    jit_context_destroy(c);
}
