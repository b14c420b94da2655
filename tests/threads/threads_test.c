// The library from many threads at once, and across fork. These also run under ThreadSanitizer.
#include "support/sandbox.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(threads, .init = sandbox_enter_cpu, .fini = sandbox_leave);

enum { THREADS = 8, KERNELS = 3, SIDE = 40 };

// Both a dense and a transposed launch, so that variants load while others run.
static bool adds(int addend) {
    char expression[32];
    snprintf(expression, sizeof expression, "x + %d", addend);
    jit_kernel *k = jit_unary(expression, I32);
    int32_t in[SIDE * SIDE] = {[1] = 7}, out[SIDE * SIDE];
    const int64_t shape[] = {SIDE, SIDE};
    jit_call call = {.inputs = &(jit_tensor){in, I32, 2, shape, (int64_t[]){1, SIDE}},
                     .input_count = 1,
                     .outputs = &(jit_tensor){out, I32, 2, shape, NULL},
                     .output_count = 1};
    return jit_apply(k, out, in, 2, NULL) == JIT_OK && out[1] == 7 + addend &&
           jit_launch(k, &call) == JIT_OK && out[SIDE] == 7 + addend;
}

static void *use_kernels(void *number) {
    char bad[32];
    snprintf(bad, sizeof bad, "unknown%d", *(int *)number);
    bool right = true;
    for (int round = 0; round < 50; round++)
        right = right && adds((*(int *)number + round) % KERNELS) && !jit_unary(bad, F32) &&
                strstr(jit_last_error(), bad);
    return right ? number : NULL;
}

// The work gives back its number if all went well.
static void on_every_thread(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        pthread_create(&threads[i], NULL, work, &numbers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        cr_expect(result, "thread %d got a wrong result or another's error", i);
    }
}

Test(threads, share_kernels_and_keep_their_own_errors) {
    on_every_thread(use_kernels);
    cr_assert(jit_count(NULL, JIT_COMPILES) == 2 * KERNELS);
}

static void *sum_in_own_type(void *number) {
    jit_dtype type = *(int *)number % 2 ? I32 : U32;
    int32_t x[] = {1, 2, 3, *(int *)number, 5, 6}, sums[3] = {0};
    const int64_t shape[] = {2, 3};
    jit_tensor tensors[] = {{x, type, 2, shape}, {sums, type, 1, shape + 1}};
    jit_kernel *k = jit_define("f(x: T) -> T { sum(x, per column) }");
    bool right = jit_backward_for(k, "x") != NULL;
    for (int round = 0; round < 50; round++)
        right = right && jit_launch(k, &(jit_call){0, tensors, 1, tensors + 1, 1}) == JIT_OK &&
                sums[0] == 1 + x[3] && sums[2] == 9;
    return right ? number : NULL;
}

Test(threads, settle_one_kernels_open_types_at_once) {
    on_every_thread(sum_in_own_type);
    cr_assert_eq(jit_count(NULL, JIT_COMPILES), 2);
}

Test(threads, a_large_cpu_launch_is_split_among_them) {
    enum { COUNT = 3000001 };
    int32_t *values = calloc(COUNT, sizeof *values);
    assert_ok(jit_apply(jit_unary("x + 1", I32), values, values, COUNT, NULL));
    size_t once = 0;
    while (once < COUNT && values[once] == 1)
        once++;
    free(values);
    cr_assert(once == COUNT);
}

static atomic_bool stop;

static void *keep_compiling(void *unused) {
    for (int addend = 100; !stop; addend++)
        if (!adds(addend))
            return &stop;
    return unused;
}

Test(threads, a_child_forked_during_a_compile_can_compile) {
    cr_assert(adds(1));
    pthread_t busy;
    pthread_create(&busy, NULL, keep_compiling, NULL);
    for (int round = 0; round < 3; round++) {
        pid_t child = fork();
        if (child == 0)
            _exit(adds(1) && adds(10 + round) ? 0 : 1);
        int status = -1;
        waitpid(child, &status, 0);
        cr_expect(status == 0);
    }
    stop = true;
    void *failed = NULL;
    pthread_join(busy, &failed);
    cr_assert(!failed, "the parent's worker was disturbed");
}
