// Scratch memory that many threads, streams and graphs borrow at once.
#include "conformance/streams.h"
#include "rows/arrays.h"

#include <pthread.h>

TestSuite(scratch, .init = sandbox_enter, .fini = sandbox_leave);

enum { USERS = 6, ROUNDS = 20, COLUMNS = 1024 };

// One value stands for a whole matrix, whose size differs from user to user.
typedef struct {
    jit_kernel *kernel;
    int64_t shape[2];
    int32_t *x;
    int64_t *sum;
    void *stream;
} user;

static user new_user(int number) {
    user u = {jit_define("f(x: i32) { sum(x + max(x, per column), per tensor) }"),
              {(int64_t)size_cap((size_t)64 * COLUMNS) / COLUMNS * (1 + number), COLUMNS},
              jit_alloc(sizeof *u.x),
              jit_alloc(sizeof *u.sum)};
    assert_ok(jit_prepare(u.kernel));
    return u;
}

// With `bytes`, it only asks how much scratch memory the launch takes.
static jit_status add_up(const user *u, size_t *bytes) {
    jit_tensor x = {u->x, I32, 2, u->shape, (int64_t[]){0, 0}}, sum = {u->sum, I64};
    jit_call call = {0, &x, 1, &sum, 1, .stream = u->stream};
    return bytes ? jit_scratch_bytes(u->kernel, &call, bytes) : jit_launch(u->kernel, &call);
}

static bool has_sum_of(const user *u, int32_t value) {
    int64_t sum = 0;
    return jit_sync(u->stream) == JIT_OK && jit_copy(&sum, u->sum, sizeof sum) == JIT_OK &&
           sum == 2 * u->shape[0] * COLUMNS * value;
}

static void *launch_rounds(void *own) {
    const user *u = own;
    bool right = true;
    for (int32_t value = (int32_t)u->shape[0]; right && value < u->shape[0] + ROUNDS; value++)
        right = jit_copy(u->x, &value, sizeof value) == JIT_OK && add_up(u, NULL) == JIT_OK &&
                has_sum_of(u, value);
    return right ? own : NULL;
}

// The threads take the streams in turn. With none, all use the default stream.
static void check_threads(int stream_count) {
    user users[USERS];
    pthread_t threads[USERS];
    for (int i = 0; i < USERS; i++) {
        size_t bytes = 0;
        users[i] = new_user(i);
        if (stream_count)
            users[i].stream =
                i < stream_count ? open_stream(users[i].kernel) : users[i % stream_count].stream;
        assert_ok(add_up(&users[i], &bytes));
        cr_assert(bytes);
    }
    for (int i = 0; i < USERS; i++)
        cr_assert(pthread_create(&threads[i], NULL, launch_rounds, &users[i]) == 0);
    for (int i = 0; i < USERS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        cr_expect(result, "thread %d got an error or a wrong sum", i);
        assert_ok(jit_free(users[i].x) ?: jit_free(users[i].sum));
    }
}

Test(scratch, threads_may_share_the_default_stream) {
    check_threads(0);
}

Test(scratch, threads_may_use_many_streams) {
    check_threads(USERS / 2);
}

// Each graph is destroyed once it is instantiated, and more captures follow before it is replayed.
Test(scratch, outlives_the_graph_that_was_captured) {
    user users[USERS];
    void *runnable[USERS];
    for (int i = 0; i < USERS; i++) {
        user *u = &users[i];
        void *graph = NULL;
        *u = new_user(i);
        u->stream = open_stream(u->kernel);
        cr_assert(begin_capture(u->stream, 0) == 0);
        assert_ok(add_up(u, NULL) ?: add_up(u, NULL));
        cr_assert(end_capture(u->stream, &graph) == 0 && instantiate(&runnable[i], graph, 0) == 0 &&
                  destroy_graph(graph) == 0);
    }
    for (int32_t round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < USERS; i++)
            assert_ok(jit_copy(users[i].x, &(int32_t){round + i}, sizeof(int32_t)));
        for (int i = 0; i < USERS; i++)
            cr_assert(launch_graph(runnable[i], users[i].stream) == 0);
        for (int i = 0; i < USERS; i++)
            cr_assert(has_sum_of(&users[i], round + i), "graph %d, round %d", i, round);
    }
}
