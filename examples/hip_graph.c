// Inside a HIP program: its own memory, its own stream, and a graph that it captures and replays.
#include "check.h"

#include <hip/hip_runtime_api.h>

#define CHECK_HIP(call)                                                                            \
    do {                                                                                           \
        hipError_t error = (call);                                                                 \
        if (error != hipSuccess) {                                                                 \
            fprintf(stderr, "%s failed: %s\n", #call, hipGetErrorString(error));                   \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

int main(void) {
    float values[] = {1, 2, 3, 4}, *x = NULL;
    hipStream_t stream;
    CHECK_HIP(hipMalloc((void **)&x, sizeof values));
    CHECK_HIP(hipMemcpy(x, values, sizeof values, hipMemcpyHostToDevice));
    CHECK_HIP(hipStreamCreate(&stream));

    // After jit_prepare a launch of any layout only queues a kernel, so it can be captured.
    jit_kernel *step = jit_unary("2*x + 1", F32);
    CHECK(step && jit_prepare(step) == JIT_OK);

    hipGraph_t graph;
    hipGraphExec_t runnable;
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    CHECK(jit_apply(step, x, x, 4, stream) == JIT_OK);
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
    CHECK_HIP(hipGraphInstantiate(&runnable, graph, NULL, NULL, 0));
    for (int replay = 0; replay < 3; replay++)
        CHECK_HIP(hipGraphLaunch(runnable, stream));
    CHECK_HIP(hipStreamSynchronize(stream));

    CHECK_HIP(hipMemcpy(values, x, sizeof values, hipMemcpyDeviceToHost));
    printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]); // 15 23 31 39
    return 0;
}
