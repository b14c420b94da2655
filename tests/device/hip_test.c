// The HIP back end, over the recording double. The code objects are real.
#include "base/library.h"
#include "device/double/hip_double.h"
#include "support/sandbox.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static hip_double *hip;
static int (*set_device)(int), (*get_device)(int *), (*get_last_error)(void), (*reset)(void),
    (*swap_capture_mode)(int *);

// The library uses the runtime that its process has already loaded.
static void load_double(int release) {
    void *library = dlopen(
        build_path(formatted("tests/double%d/libamdhip64.so.%d", release, release)), RTLD_NOW);
    cr_assert(library, "%s", dlerror());
    hip = dlsym(library, "state");
    cr_assert(LIBRARY_BIND(library, "hipSetDevice", set_device) &&
              LIBRARY_BIND(library, "hipGetDevice", get_device) &&
              LIBRARY_BIND(library, "hipGetLastError", get_last_error) &&
              LIBRARY_BIND(library, "hipDeviceReset", reset) &&
              LIBRARY_BIND(library, "hipThreadExchangeStreamCaptureMode", swap_capture_mode));
}

static void enter(void) {
    sandbox_enter();
    unsetenv("HIPJIT_DEVICE");
}

TestSuite(hip, .init = enter, .fini = sandbox_leave);

// The double never follows a kernel's pointers, so they need no memory.
#define ADDRESS(number) ((void *)((uintptr_t)(number) << 40))

static const double_launch *last_launch(void) {
    return &hip->launches[(hip->launch_count - 1) % DOUBLE_LAUNCHES];
}

static jit_status launch_matrix(jit_kernel *k, jit_dtype type, int64_t rows, int64_t columns,
                                const int64_t *strides, void *stream) {
    const int64_t shape[] = {rows, columns};
    return jit_launch(k, &(jit_call){.inputs = &(jit_tensor){ADDRESS(1), type, 2, shape, strides},
                                     .input_count = 1,
                                     .outputs = &(jit_tensor){ADDRESS(2), type, 2, shape, NULL},
                                     .output_count = 1,
                                     .stream = stream});
}

static void check_targets(int release) {
    load_double(release);
    cr_assert_str_eq(jit_target(NULL), "gfx90a:sramecc+:xnack-");
    set_device(1);
    cr_assert_str_eq(jit_target(NULL), "gfx1030");
}

Test(hip, reads_the_target_from_the_properties_of_rocm_5) {
    check_targets(5);
}

Test(hip, reads_the_target_from_the_properties_of_rocm_6) {
    check_targets(6);
}

Test(hip, early_silicon_keeps_the_suffix_that_its_compiler_needs) {
    load_double(6);
    hip->arch[0] = "gfx1250-strict:xnack-";
    cr_assert_str_eq(jit_target(NULL), "gfx1250-strict:xnack-");
}

static jit_status sum_on(void *stream) {
    const int64_t shape[] = {32, 1024};
    return jit_launch(jit_define("f(x: f32) -> f32 { sum(x, per column) }"),
                      &(jit_call){.inputs = &(jit_tensor){ADDRESS(1), F32, 2, shape},
                                  .input_count = 1,
                                  .outputs = &(jit_tensor){ADDRESS(2), F32, 1, shape + 1},
                                  .output_count = 1,
                                  .stream = stream});
}

static void check_borrowing(int release) {
    load_double(release);
    assert_ok(sum_on(ADDRESS(3)));
    cr_assert(hip->borrowed_on == ADDRESS(3) && hip->given_back == 1 && !hip->allocations);
}

Test(hip, a_graphs_scratch_memory_is_never_freed_on_rocm_5) {
    check_borrowing(5);
    hip->capturing = ADDRESS(3);
    for (hip->capture_id = 1; hip->capture_id <= 2; hip->capture_id++)
        assert_ok(sum_on(ADDRESS(3)));
    cr_assert(hip->allocations == 2 && !hip->frees && hip->given_back == 1 && !hip->owned);
}

Test(hip, a_graph_owns_the_scratch_memory_of_its_launches) {
    check_borrowing(6);
    hip->capturing = ADDRESS(3);
    for (int graph = 1; graph <= 3; graph++) {
        hip->capture_id = (unsigned)graph;
        assert_ok(sum_on(ADDRESS(3)));
        assert_ok(sum_on(ADDRESS(3)));
        cr_assert(hip->allocations == graph && hip->frees == (graph > 1));
        hip->destructor(hip->owned);
        if (graph == 2)
            reset();
    }
    assert_ok(sum_on(ADDRESS(4)));
    cr_assert(hip->given_back == 2);
    hip->capture_blocks = true;
    assert_fails(sum_on(NULL), JIT_ERROR_DEVICE, "error 906");
}

Test(hip, a_launch_carries_the_callers_pointers_and_stream) {
    load_double(6);
    assert_ok(
        jit_apply(jit_unary("x/(1+expf(-x))", F16), ADDRESS(2), ADDRESS(1), 1000000, ADDRESS(3)));
    const double_launch *l = last_launch();
    assert_contains(l->function, "hipjit_dense_");
    cr_assert(l->arguments[0] == (uintptr_t)ADDRESS(1) && l->arguments[1] == (uintptr_t)ADDRESS(2));
    cr_assert(l->stream == ADDRESS(3));
    cr_assert(l->grid * l->block * 8 >= 1000000 && (l->grid - 1) * l->block * 8 < 1000000);
    cr_assert(hip->allocations + hip->copies + hip->syncs + hip->pointer_queries == 0);
}

Test(hip, one_kernel_follows_the_current_device) {
    load_double(6);
    jit_kernel *k = jit_unary("x + 1", F32);
    for (int round = 0; round < 4; round++) {
        set_device(round % 2);
        assert_ok(jit_apply(k, ADDRESS(2), ADDRESS(1), 10, NULL));
        cr_assert(last_launch()->device == round % 2);
    }
    cr_assert(hip->loads[0] == 1 && hip->loads[1] == 1);
    cr_assert_str_eq(hip->loaded_for[0], "gfx90a");
    cr_assert_str_eq(hip->loaded_for[1], "gfx1030");
}

Test(hip, like_devices_share_one_compile) {
    load_double(6);
    hip->arch[1] = hip->arch[0];
    assert_made(jit_unary("x + 1", F32));
    set_device(1);
    assert_made(jit_unary("x + 1", F32));
    cr_assert(hip->loads[0] == 1 && hip->loads[1] == 1 && jit_count(NULL, JIT_COMPILES) == 1);
}

Test(hip, a_named_device_is_used_and_the_callers_is_put_back) {
    load_double(6);
    jit_context *second = jit_context_create(&(jit_options){.device = "hip:1"});
    assert_ok(jit_apply(jit_unary_in(second, "x + 1", F32), ADDRESS(2), ADDRESS(1), 10, NULL));
    int current = -1;
    get_device(&current);
    cr_assert(last_launch()->device == 1 && current == 0);
    jit_context_destroy(second);
    cr_assert(hip->unloads == 1);

    jit_context *third = jit_context_create(&(jit_options){.device = "hip:2"});
    cr_assert(!jit_unary_in(third, "x", F32));
    assert_contains(jit_last_error(), "there is no device hip:2");
    jit_context_destroy(third);
}

Test(hip, every_launch_keeps_within_the_limits) {
    load_double(6);
    jit_kernel *k = jit_unary("x + 1", F64);
    assert_ok(jit_apply(k, ADDRESS(2), ADDRESS(1), 0, NULL));
    cr_assert(hip->launch_count == 0, "a grid of zero is an error to HIP");

    const size_t count = ((size_t)1 << 34) + 5;
    assert_ok(jit_apply(k, ADDRESS(2), ADDRESS(1), count, NULL));
    size_t covered = 0;
    for (const double_launch *l = hip->launches; l <= last_launch(); l++) {
        cr_assert(l->arguments[0] == (uintptr_t)ADDRESS(1) + covered * sizeof(double));
        covered += (l->arguments[3] >> 32) * 2 + (uint32_t)l->arguments[4]; // vectors and edges
    }
    cr_assert(covered == count);

    const int64_t side = 100001;
    assert_ok(launch_matrix(k, F64, side, side, (int64_t[]){1, side}, NULL));
    assert_contains(last_launch()->function, "hipjit_tile_");
    assert_ok(launch_matrix(k, F64, side, side, (int64_t[]){2 * side, 1}, NULL));
    assert_contains(last_launch()->function, "hipjit_rows_");
    assert_ok(launch_matrix(k, F64, side, side, (int64_t[]){2 * side, 2}, NULL));
    assert_contains(last_launch()->function, "hipjit_strided_");
}

// To fit its offsets in 31 bits, the job is cut until each tile has one line.
Test(hip, tiles_that_cutting_left_thin_keep_within_the_limit_on_lanes) {
    load_double(6);
    const int64_t shape[] = {144, (1 << 24) + 1, 15};
    jit_tensor x = {ADDRESS(1), F64, 3, shape, (int64_t[]){1, 0, 144}},
               y = {ADDRESS(2), F64, 3, shape};
    assert_ok(jit_launch(jit_unary("x + 1", F64), &(jit_call){0, &x, 1, &y, 1}));
    assert_contains(last_launch()->function, "hipjit_tile_");
}

Test(hip, sums_for_billions_of_columns_keep_within_the_limit_on_lanes) {
    load_double(6);
    const int64_t shape[] = {65, ((int64_t)5 << 31) + 1};
    jit_tensor x = {ADDRESS(1), U64, 2, shape, (int64_t[]){0, 1}},
               y = {ADDRESS(2), U64, 1, shape + 1};
    assert_ok(jit_launch(jit_define("f(x) { max(x, per column) }"), &(jit_call){0, &x, 1, &y, 1}));
}

Test(hip, only_8_bit_tables_fit_in_64_kib) {
    load_double(6);
    const char *costly = "pow(x, 1.7)*sin(x) + log1p(x*x)";
    assert_ok(jit_apply(jit_unary(costly, F16), ADDRESS(2), ADDRESS(1), 1 << 28, NULL));
    assert_contains(last_launch()->function, "hipjit_dense_");
    assert_ok(jit_apply(jit_unary(costly, F8E4M3), ADDRESS(2), ADDRESS(1), 1 << 28, NULL));
    assert_contains(last_launch()->function, "hipjit_table_");
    cr_assert(last_launch()->shared_bytes == 256);
    setenv("HIPJIT_TABLES", "never", 1);
    jit_context *plain = jit_context_create(NULL);
    assert_ok(
        jit_apply(jit_unary_in(plain, costly, F8E4M3), ADDRESS(2), ADDRESS(1), 1 << 28, NULL));
    assert_contains(last_launch()->function, "hipjit_dense_");
    jit_context_destroy(plain);
}

// Its 65,536 results of a byte each fit in shared memory, so they are kept on the device.
static const char tabled[] = "f(x: f16) -> u8 { pow(x, 1.7)*sin(x) + log1p(x*x) }";

// Gives the table that the launch reads, or NULL if it reads none.
static void *launch_large(jit_kernel *k, void *stream) {
    assert_ok(jit_apply(k, ADDRESS(2), ADDRESS(1), 1 << 28, stream));
    const double_launch *l = last_launch();
    return strstr(l->function, "hipjit_table_") ? (void *)(uintptr_t)l->arguments[5] : NULL;
}

Test(hip, a_table_is_filled_again_after_a_reset) {
    load_double(6);
    jit_kernel *k = jit_define(tabled);
    void *table = launch_large(k, NULL);
    cr_assert(table && launch_large(k, NULL) == table && hip->allocations == 1);

    reset();
    cr_assert(!launch_large(k, hip->capturing = ADDRESS(3)) && get_last_error() == 0);
    hip->capturing = NULL;
    cr_assert(jit_alloc(16) == table);
    void *again = launch_large(k, NULL);
    cr_assert(again && again != table && launch_large(k, NULL) == again && hip->allocations == 3);

    reset();
    assert_ok(jit_prepare(k));
    cr_assert(launch_large(k, hip->capturing = ADDRESS(3)) && hip->allocations == 4);
    cr_assert(hip->loads[0] == 5 && jit_count(NULL, JIT_CACHE_HITS) == 0);
}

Test(hip, a_table_that_a_reset_freed_is_not_freed_again) {
    load_double(6);
    jit_context *first = jit_context_create(NULL), *second = jit_context_create(NULL);
    void *table = launch_large(jit_define_in(first, tabled), NULL);
    jit_context_destroy(first);
    cr_assert(launch_large(jit_define_in(second, tabled), NULL) == table, "it was not freed");
    reset();
    cr_assert(jit_alloc(16) == table);
    jit_context_destroy(second);
    assert_ok(jit_free(table));
}

Test(hip, nothing_loads_under_capture) {
    load_double(6);
    jit_kernel *k = jit_unary("x + 1", F16);
    hip->capturing = ADDRESS(3);
    assert_ok(launch_matrix(k, F16, 64, 64, NULL, hip->capturing));
    assert_fails(launch_matrix(k, F16, 64, 64, (int64_t[]){1, 64}, hip->capturing),
                 JIT_ERROR_ARGUMENT, "jit_prepare");
    cr_assert(hip->loads[0] == 1);
    assert_ok(jit_prepare(k));
    hip_double before = *hip;
    assert_ok(launch_matrix(k, F16, 64, 64, (int64_t[]){1, 64}, hip->capturing));
    cr_assert(hip->loads[0] == before.loads[0] && hip->allocations + hip->copies + hip->syncs == 0);
}

Test(hip, work_beside_a_capture_leaves_it_whole) {
    load_double(6);
    hip->capturing = ADDRESS(3);
    jit_context *context = jit_context_create(NULL);
    assert_ok(
        jit_apply(jit_unary_in(context, "x + 1", F16), ADDRESS(2), ADDRESS(1), 4, ADDRESS(4)));
    int sent = 7, *memory = jit_alloc(sizeof sent);
    assert_made(memory);
    assert_ok(jit_copy(memory, &sent, sizeof sent));
    cr_assert(*memory == sent);
    assert_ok(jit_sync(ADDRESS(4)));
    hip->capture_blocks = true;
    assert_fails(jit_copy(memory, &sent, sizeof sent), JIT_ERROR_ARGUMENT, "default stream");
    assert_ok(jit_free(memory));
    jit_context_destroy(context);
    cr_assert(hip->unloads == 1);
    int mode = 0;
    swap_capture_mode(&mode);
    cr_assert(mode == 0, "the thread's mode was not put back");
}

Test(hip, the_host_never_sees_an_error_of_ours) {
    load_double(6);
    jit_kernel *k = jit_unary("x + 1", F32);
    hip->failing = "hipMalloc";
    cr_assert(!jit_alloc(16) && get_last_error() == 0);
    hip->failing = "hipModuleLaunchKernel";
    cr_assert(jit_apply(k, ADDRESS(2), ADDRESS(1), 4, NULL) != JIT_OK && get_last_error() == 0);
    hip->capturing = ADDRESS(3);
    hip->capture_blocks = true;
    assert_fails(jit_prepare(k), JIT_ERROR_ARGUMENT, "captured");
    cr_assert(get_last_error() == 0);
}

Test(hip, a_forked_child_is_refused_the_runtime) {
    load_double(6);
    jit_kernel *k = jit_unary("x + 1", F32);
    pid_t child = fork();
    if (child == 0)
        _exit(jit_apply(k, ADDRESS(2), ADDRESS(1), 4, NULL) != JIT_ERROR_DEVICE ||
              !strstr(jit_last_error(), "forked") || hip->launch_count != 0);
    int status = -1;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    assert_ok(jit_apply(k, ADDRESS(2), ADDRESS(1), 4, NULL));
}

Test(hip, a_failure_is_reported_and_not_remembered) {
    load_double(6);
    hip->failing = "hipGetDevicePropertiesR0600";
    cr_assert(!jit_unary("x + 1", F32) && jit_last_status() == JIT_ERROR_DEVICE);
    hip->failing = "hipModuleLoadData";
    cr_assert(!jit_unary("x + 1", F32));
    assert_contains(jit_last_error(), "failed to load a module");
    hip->failing = "hipModuleLaunchKernel";
    jit_kernel *k = jit_unary("x + 1", F32);
    assert_fails(jit_apply(k, ADDRESS(2), ADDRESS(1), 4, NULL), JIT_ERROR_DEVICE,
                 "launch a kernel: invalid argument");
    hip->failing = "hipMalloc";
    cr_assert(!jit_alloc(16));
    assert_contains(jit_last_error(), "out of memory");
    hip->failing = "hipStreamSynchronize";
    assert_fails(jit_sync(NULL), JIT_ERROR_DEVICE, "finish a stream's work");
    hip->failing = NULL;
    assert_ok(jit_apply(k, ADDRESS(2), ADDRESS(1), 4, NULL));
}

Test(hip, no_device_or_a_strange_one_is_an_error) {
    load_double(6);
    setenv("HIPJIT_DEVICE", "hip", 1);
    hip->device_count = 0;
    cr_assert(!jit_unary("x", F32));
    assert_contains(jit_last_error(), "finds no device (no ROCm-capable device is detected)");
    hip->device_count = 1;
    hip->arch[0] = "sm_90";
    cr_assert(!jit_unary("x", F32));
    assert_contains(jit_last_error(), "unknown target 'sm_90'");
}
