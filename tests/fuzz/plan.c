// A kernel, called with shapes and strides that are drawn from the hash of its text: from empty to
// far past 2^32, broadcast, reversed, permuted and ragged. What is accepted must be planned
// soundly.
#include "fuzz.h"

#include "base/hash.h"
#include "plan/call_layout.h"
#include "plan/shapes.h"
#include "shared/kernels.h"
#include "shared/plans.h"

enum { CALLS = 16, MOST_LEADING = 4 };

static bool one_in(unsigned chances, unsigned *seed) {
    return rand_r(seed) % chances == 0;
}

// Near a power of two, where planners change their minds.
static int64_t draw_extent(unsigned most_bits, unsigned *seed) {
    int64_t power = (int64_t)1 << rand_r(seed) % (most_bits + 1);
    return one_in(2, seed) ? power * (1 + rand_r(seed) % 7) : power + rand_r(seed) % 3 - 1;
}

static void draw_strides(const tensor_shape *shape, int64_t *strides, unsigned *seed) {
    int fastest = shape->rank && one_in(6, seed) ? rand_r(seed) % shape->rank : shape->rank - 1;
    uint64_t step = one_in(8, seed) ? (uint64_t)draw_extent(8, seed) : 1;
    for (int i = 0; i < shape->rank; i++) {
        int axis = (fastest - i + shape->rank) % shape->rank;
        strides[axis] = (int64_t)(one_in(16, seed) ? -step : step);
        step *= (uint64_t)shape->extents[axis];
        step += one_in(8, seed) ? (uint64_t)draw_extent(33, seed) : 0;
    }
}

static void check_call(const program *p, const target *t, unsigned *seed) {
    job_shape whole = {.columns = draw_extent(one_in(4, seed) ? 40 : 14, seed),
                       .has_last_axis = true};
    whole.leading.rank = rand_r(seed) % (MOST_LEADING + 1);
    for (int axis = 0; axis < whole.leading.rank; axis++)
        whole.leading.extents[axis] = draw_extent(one_in(8, seed) ? 34 : 6, seed);

    jit_tensor tensors[JIT_MAX_TENSORS];
    tensor_shape shapes[JIT_MAX_TENSORS];
    int64_t strides[JIT_MAX_TENSORS][JIT_MAX_RANK];
    for (size_t i = 0; i < p->input_count + p->output_count; i++) {
        tensor_shape *shape = &shapes[i];
        shapes_of_operand(p, &whole, i, shape);
        for (int64_t *extent = shape->extents; extent < shape->extents + shape->rank; extent++)
            if (*extent < 0 || one_in(64, seed))
                *extent = draw_extent(20, seed);
            else if (i < p->input_count && one_in(12, seed))
                *extent = 1;
        draw_strides(shape, strides[i], seed);
        jit_dtype type = program_operand(p, i)->dtype;
        uintptr_t address = ((i + 1) << 58) + (one_in(6, seed) ? types[type].size : 0);
        tensors[i] = (jit_tensor){(void *)address, type, shape->rank, shape->extents,
                                  one_in(2, seed) ? NULL : strides[i]};
    }
    jit_call call = {.inputs = tensors,
                     .input_count = p->input_count,
                     .outputs = tensors + p->input_count,
                     .output_count = p->output_count};
    layout l;
    jit_status status = layout_of_call(p, &call, &l);
    require(status == JIT_OK || status == JIT_ERROR_ARGUMENT);
    if (status == JIT_OK)
        check_plans(p, &l, t, 1 + rand_r(seed) % 304);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    program *p = parse_input(data, size);
    unsigned seed = (unsigned)hash_bytes((slice){data, size}, 0);
    for (int i = 0; p && i < CALLS; i++) {
        target t = some_target((size_t)rand_r(&seed));
        check_call(p, &t, &seed);
    }
    program_free(p);
    return 0;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room, unsigned seed) {
    return mutate_kernel(data, size, room, seed);
}
