// The overlap check, against marking every byte.
#include "plan/call_layout.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <string.h>

enum { RANK = 3, BYTES = 4096 };

typedef struct {
    int64_t offset, size, strides[RANK];
} small_view;

static int64_t byte_of(const small_view *v, const int64_t *shape, int64_t index) {
    int64_t byte = v->offset;
    for (int axis = 0; axis < RANK; index /= shape[axis++])
        byte += index % shape[axis] * v->strides[axis] * v->size;
    return byte;
}

static bool is_unsafe(const small_view *in, const small_view *out, const int64_t *shape) {
    bool written[BYTES] = {0}, same = true, shared = false;
    int64_t count = shape[0] * shape[1] * shape[2];
    for (int64_t i = 0; i < count * out->size; i++) {
        bool *mark = &written[byte_of(out, shape, i / out->size) + i % out->size];
        if (*mark)
            return true;
        *mark = true;
    }
    for (int64_t i = 0; i < count * in->size; i++) {
        shared |= written[byte_of(in, shape, i / in->size) + i % in->size];
        same &= byte_of(in, shape, i / in->size) == byte_of(out, shape, i / in->size);
    }
    return shared && !(same && (in->size == out->size || count == 1));
}

static small_view random_view(int64_t size, uint64_t *seed) {
    small_view v = {BYTES / 2 + random_between(seed, -12, 12) * size, size};
    for (int axis = 0; axis < RANK; axis++)
        v.strides[axis] = random_between(seed, -24, 24);
    return v;
}

Test(aliasing, agrees_with_marking_every_byte) {
    static _Alignas(8) char memory[BYTES];
    const char *kernels[] = {"f(x: u16) -> u16 { x }", "f(x: u8) -> u32 { x }",
                             "f(x: u32) -> u16 { x }"};
    uint64_t seed = 5;
    int refused = 0, rounds = 30000;
    for (size_t k = 0; k < COUNT_OF(kernels); k++) {
        program *p = program_parse(slice_of(kernels[k]), JIT_NO_DTYPE, NULL);
        for (int round = 0; round < rounds; round++) {
            int64_t shape[] = {random_between(&seed, 1, 4), random_between(&seed, 1, 4),
                               random_between(&seed, 1, 4)};
            small_view in = random_view(types[p->inputs->dtype].size, &seed);
            small_view out = random_view(types[p->outputs->dtype].size, &seed);
            if (round % 4 == 0)
                memcpy(in.strides, out.strides, sizeof in.strides);
            layout l;
            jit_status status = layout_of_call(
                p,
                &(jit_call){.inputs = &(jit_tensor){memory + in.offset, p->inputs->dtype, RANK,
                                                    shape, in.strides},
                            .input_count = 1,
                            .outputs = &(jit_tensor){memory + out.offset, p->outputs->dtype, RANK,
                                                     shape, out.strides},
                            .output_count = 1},
                &l);
            if ((status != JIT_OK) != is_unsafe(&in, &out, shape))
                cr_assert_fail("kernel %zu, round %d: %s", k, round,
                               status ? jit_last_error() : "accepted");
            refused += status != JIT_OK;
        }
        program_free(p);
    }
    cr_assert(refused > rounds / 2 && refused < rounds * 5 / 2,
              "the draws must include both kinds");
}

static jit_status check_large(const char *kernel, const jit_tensor *tensors) {
    program *p = program_parse(slice_of(kernel), JIT_NO_DTYPE, NULL);
    layout l;
    jit_status status = layout_of_call(p,
                                       &(jit_call){.inputs = tensors,
                                                   .input_count = p->input_count,
                                                   .outputs = tensors + p->input_count,
                                                   .output_count = p->output_count},
                                       &l);
    program_free(p);
    return status;
}

Test(aliasing, large_views_of_one_buffer) {
    uint16_t *base = (uint16_t *)(1L << 40);
    const int64_t shape[] = {64, 4096, 11008}, halves[] = {4097 * 22016, 22016, 1},
                  pairs[] = {4097 * 22016, 22016, 2};
    const char *unary = "f(x: f16) -> f16 { x }", *two = "f(x: f16) -> (f16, f16) { (x, x) }";
    jit_tensor left = {base, F16, 3, shape, halves}, right = {base + 11008, F16, 3, shape, halves};
    jit_tensor even = {base, F16, 3, shape, pairs}, odd = {base + 1, F16, 3, shape, pairs};
    assert_ok(check_large(unary, (jit_tensor[]){left, right}));
    assert_ok(check_large(unary, (jit_tensor[]){even, odd}));
    assert_ok(check_large(two, (jit_tensor[]){left, left, right}));
    assert_fails(check_large(two, (jit_tensor[]){left, right, right}), JIT_ERROR_ARGUMENT,
                 "'y1' overlaps 'y0'");
    assert_fails(check_large(unary, (jit_tensor[]){left, odd}), JIT_ERROR_ARGUMENT, "overlaps 'x'");
    right.data = base + 11007;
    assert_fails(check_large(unary, (jit_tensor[]){left, right}), JIT_ERROR_ARGUMENT,
                 "exactly its input");
}
