// Launches in a captured graph.
#include "conformance/streams.h"

TestSuite(capture, .init = sandbox_enter, .fini = sandbox_leave);

Test(capture, a_prepared_kernel_replays_and_an_unprepared_one_says_why_not) {
    enum { SIDE = 40, COUNT = SIDE * SIDE };
    jit_kernel *k = jit_unary("x*alpha + 1", I32);
    assert_made(k);
    void *stream = open_stream(k), *graph = NULL, *runnable = NULL;
    int32_t values[COUNT];
    jit_tensor in = {jit_alloc(sizeof values), I32, 2, (int64_t[]){SIDE, SIDE},
                     (int64_t[]){1, SIDE}};
    jit_tensor out = {jit_alloc(sizeof values), I32, 2, in.shape, NULL};
    jit_scalar alpha = jit_signed(3);
    jit_call call = {.inputs = &in,
                     .input_count = 1,
                     .outputs = &out,
                     .output_count = 1,
                     .scalars = &alpha,
                     .scalar_count = 1,
                     .stream = stream};

    cr_assert(begin_capture(stream, 0) == 0);
    assert_fails(jit_launch(k, &call), JIT_ERROR_ARGUMENT, "jit_prepare");
    cr_assert(end_capture(stream, &graph) == 0, "the refusal spoilt the capture");

    assert_ok(jit_prepare(k));
    cr_assert(begin_capture(stream, 0) == 0);
    assert_ok(jit_launch(k, &call));
    alpha = jit_signed(100); // the graph has its own copy
    cr_assert(end_capture(stream, &graph) == 0 && instantiate(&runnable, graph, 0) == 0);
    for (int replay = 0; replay < 3; replay++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = i + replay;
        assert_ok(jit_copy(in.data, values, sizeof values));
        cr_assert(launch_graph(runnable, stream) == 0);
        assert_ok(jit_sync(stream));
        assert_ok(jit_copy(values, out.data, sizeof values));
        int right = 0;
        while (right < COUNT &&
               values[right] == (right % SIDE * SIDE + right / SIDE + replay) * 3 + 1)
            right++;
        cr_assert(right == COUNT, "element %d of replay %d is wrong", right, replay);
    }
}
