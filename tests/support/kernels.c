#include "support/kernels.h"

#include "support/sandbox.h"

void run_dense(jit_context *context, jit_kernel *kernel, const void *const *inputs,
               void *const *outputs, size_t count, const jit_scalar *scalars) {
    assert_made(kernel);
    const jit_signature *s = jit_signature_of(kernel);
    const int64_t shape[] = {(int64_t)count};
    jit_tensor tensors[JIT_MAX_TENSORS] = {0}, *results = tensors + s->input_count;
    for (size_t i = 0; i < s->input_count + s->output_count; i++) {
        jit_dtype type =
            i < s->input_count ? s->inputs[i].dtype : s->outputs[i - s->input_count].dtype;
        size_t bytes = count * jit_dtype_size(type);
        tensors[i] = (jit_tensor){jit_alloc_in(context, bytes), type, 1, shape, NULL};
        assert_made(tensors[i].data);
        if (i < s->input_count)
            assert_ok(jit_copy_in(context, tensors[i].data, inputs[i], bytes));
    }
    assert_ok(jit_launch(kernel, &(jit_call){.inputs = tensors,
                                             .input_count = s->input_count,
                                             .outputs = results,
                                             .output_count = s->output_count,
                                             .scalars = scalars,
                                             .scalar_count = s->scalar_count}));
    for (size_t i = 0; i < s->output_count; i++)
        assert_ok(jit_copy_in(context, outputs[i], results[i].data,
                              count * jit_dtype_size(results[i].dtype)));
    for (size_t i = 0; i < s->input_count + s->output_count; i++)
        assert_ok(jit_free_in(context, tensors[i].data));
}

uint64_t random_next(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

int64_t random_between(uint64_t *state, int64_t low, int64_t high) {
    return low + (int64_t)(random_next(state) % (uint64_t)(high - low + 1));
}

double random_unit(uint64_t *state) {
    return (double)(random_next(state) >> 11) * 0x1p-53;
}
