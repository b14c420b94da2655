// Gradient descent with a generated backward kernel: finds the w for which gelu(w) is each target.
#include "check.h"

enum { COUNT = 4 };
static const int64_t shape[] = {COUNT};

static jit_tensor upload(const float *values) {
    jit_tensor t = {jit_alloc(sizeof(float[COUNT])), F32, 1, shape, NULL};
    CHECK(t.data && jit_copy(t.data, values, sizeof(float[COUNT])) == JIT_OK);
    return t;
}

int main(void) {
    float weights[COUNT] = {1, 1, 1, 1};
    jit_tensor w = upload(weights), target = upload((float[]){0.25F, 0.5F, 2, 3}),
               one = upload(weights);
    jit_tensor gradients[] = {upload(weights), upload(weights)}; // one for each input of the loss

    jit_kernel *gradient =
        jit_backward(jit_define("loss(w: f32, target: f32) -> f32 { (gelu(w) - target)**2 }"));
    jit_kernel *update = jit_define("sgd(w: f32, dw: f32; rate: f32) -> f32 { w - rate*dw }");
    CHECK(gradient && update);
    for (int step = 0; step < 100; step++) {
        jit_scalar rate = jit_real(0.3 / (1 + step / 50.0)); // a new value never compiles
        CHECK(jit_launch(gradient, &(jit_call){.inputs = (jit_tensor[]){one, w, target},
                                               .input_count = 3,
                                               .outputs = gradients,
                                               .output_count = 2}) == JIT_OK);
        CHECK(jit_launch(update, &(jit_call){.inputs = (jit_tensor[]){w, gradients[0]},
                                             .input_count = 2,
                                             .outputs = &w,
                                             .output_count = 1,
                                             .scalars = &rate,
                                             .scalar_count = 1}) == JIT_OK);
    }
    CHECK(jit_copy(weights, w.data, sizeof weights) == JIT_OK);
    printf("%.3f %.3f %.3f %.3f\n", weights[0], weights[1], weights[2], weights[3]);
    return 0;
}
