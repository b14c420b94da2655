// SwiGLU on the two halves of each row, clamped by a scalar and stored as f8, in one pass.
#include "check.h"

enum { ROWS = 2, WIDTH = 4 };

int main(void) {
    float rows[ROWS][2 * WIDTH] = {{0, 1, 2, 30, 1, 1, 1, 1}, {-1, -2, 4, 7, 10, 10, 10, 100}};
    float *projection = jit_alloc(sizeof rows), *widened = jit_alloc(sizeof(float[ROWS][WIDTH]));
    uint8_t *packed = jit_alloc(ROWS * WIDTH);
    CHECK(projection && packed && widened && jit_copy(projection, rows, sizeof rows) == JIT_OK);

    jit_kernel *swiglu = jit_define("swiglu(gate: f32, up: f32; limit: f32) -> f8e4m3 {"
                                    "  silu(min(gate, limit)) * up }");
    CHECK(swiglu);
    const int64_t shape[] = {ROWS, WIDTH}, strides[] = {2 * WIDTH, 1};
    jit_tensor halves[] = {{projection, F32, 2, shape, strides},
                           {projection + WIDTH, F32, 2, shape, strides}};
    jit_tensor y = {packed, F8E4M3, 2, shape, NULL};
    jit_scalar limit = jit_real(7);
    CHECK(jit_launch(swiglu, &(jit_call){.inputs = halves,
                                         .input_count = 2,
                                         .outputs = &y,
                                         .output_count = 1,
                                         .scalars = &limit,
                                         .scalar_count = 1}) == JIT_OK);

    // A conversion is a kernel too. The last result saturates.
    float result[ROWS * WIDTH];
    CHECK(jit_apply(jit_define("widen(x: f8e4m3) -> f32 { x }"), widened, packed, ROWS * WIDTH,
                    NULL) == JIT_OK);
    CHECK(jit_copy(result, widened, sizeof result) == JIT_OK);
    for (int i = 0; i < ROWS * WIDTH; i++)
        printf("%g%c", result[i], (i + 1) % WIDTH ? ' ' : '\n');
    jit_free(projection);
    jit_free(packed);
    jit_free(widened);
    return 0;
}
