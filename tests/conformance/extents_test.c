// Lengths and alignments, from none to past 2^32, against results worked out on the host.
#include "base/target.h"
#include "conformance/huge.h"
#include "conformance/units.h"
#include "conformance/views.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

TestSuite(extents, .init = sandbox_enter, .fini = sandbox_leave);

static void check_offsets(jit_kernel *kernel, jit_dtype type, size_t count, size_t from,
                          size_t to) {
    uint64_t seed = count;
    size_t size = jit_dtype_size(type);
    buffer in = buffer_create((from + count) * size, &seed),
           out = buffer_create((to + count) * size, &seed);
    from = GUARD_BYTES + from * size;
    to = GUARD_BYTES + to * size;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = 0;
        memcpy(&value, in.host + from + i * size, size);
        value = value * 77 + 5;
        memcpy(out.host + to + i * size, &value, size);
    }
    assert_ok(jit_apply(kernel, out.device + to, in.device + from, count, NULL));
    buffer_check(
        &out, type,
        formatted("%zu of %s, from byte %zu to %zu", count, jit_dtype_name(type), from, to));
    buffer_free(&in);
    buffer_free(&out);
}

static void check_lengths(bool in_vectors) {
    static const size_t counts[] = {0, 1, 7, 8, 9, 1025, 70001};
    for (jit_dtype type = JIT_U8; type <= JIT_U64; type++) {
        jit_kernel *kernel = jit_unary("x*77 + 5", type);
        assert_made(kernel);
        if (in_vectors)
            pretend_units(kernel, 0);
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            for (size_t from = 0; from < 8; from++)
                for (size_t to = 0; to<8; to += counts[i]> 100 ? 3 : 1)
                    check_offsets(kernel, type, size_cap(counts[i]), from, to);
    }
}

Test(extents, any_length_at_any_alignment) {
    check_lengths(false);
}

Test(extents, any_length_at_any_alignment_in_vectors) {
    check_lengths(true);
}

Test(extents, a_float_gives_the_same_bits_at_every_position) {
    enum { COUNT = 1025 };
    jit_kernel *kernel = jit_unary("x/(1+expf(-x)) * x + sin(x)", F32);
    assert_made(kernel);
    pretend_units(kernel, 0);
    float values[COUNT], *memory = jit_alloc((COUNT + 8) * sizeof(float));
    for (size_t offset = 0; offset < 8; offset++) {
        for (size_t i = 0; i < COUNT; i++)
            values[i] = -1.2345F;
        assert_ok(jit_copy(memory + offset, values, sizeof values));
        assert_ok(jit_apply(kernel, memory + offset, memory + offset, COUNT, NULL));
        assert_ok(jit_copy(values, memory + offset, sizeof values));
        size_t same = 0;
        while (same < COUNT && values[same] == values[0])
            same++;
        cr_assert(same == COUNT && values[0] > -0.61F && values[0] < -0.59F, "%g at %zu", values[0],
                  same);
    }
    assert_ok(jit_free(memory));
}

static bool is_cpu(void) {
    target t;
    assert_made(jit_target(NULL));
    assert_ok(target_parse(slice_of(jit_target(NULL)), &t));
    return t.backend == BACKEND_CPU;
}

Test(extents, offsets_past_32_bits) {
    skip_on_a_slow_device();
    const int64_t stride = (int64_t)1 << 31;
    size_t bytes = 2 * (size_t)stride + 1;
    uint8_t *sparse = is_cpu() ? mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                               : jit_alloc(bytes);
    uint8_t *dense = jit_alloc(3), values[] = {10, 20, 30};
    cr_assert(sparse && sparse != MAP_FAILED && dense);
    for (int i = 0; i < 3; i++)
        assert_ok(jit_copy(sparse + i * stride, &values[i], 1));

    jit_tensor far = {sparse, U8, 1, (int64_t[]){3}, &stride},
               near = {dense, U8, 1, far.shape, NULL};
    jit_kernel *kernel = jit_unary("x + 1", U8);
    assert_ok(jit_launch(
        kernel,
        &(jit_call){.inputs = &far, .input_count = 1, .outputs = &near, .output_count = 1}));
    assert_ok(jit_launch(
        kernel,
        &(jit_call){.inputs = &near, .input_count = 1, .outputs = &far, .output_count = 1}));
    for (int i = 0; i < 3; i++) {
        assert_ok(jit_copy(&values[i], sparse + i * stride, 1));
        cr_assert(values[i] == 10 * i + 12);
    }
    assert_ok(jit_free(dense));
}

// Fills 2^32 and more bytes from a row and a column, adds to them in place, and reads them all
// back.
Test(extents, more_elements_than_32_bits_count) {
    skip_on_a_slow_device();
    enum { ROWS = 65539, COLUMNS = 65537 };
    static uint8_t column[ROWS], row[COLUMNS], got[COLUMNS];
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++) {
        column[i] = (uint8_t)random_next(&seed);
        row[i % COLUMNS] = (uint8_t)random_next(&seed);
    }
    jit_tensor inputs[] = {{jit_alloc(ROWS), U8, 2, (int64_t[]){ROWS, 1}, NULL},
                           {jit_alloc(COLUMNS), U8, 1, (int64_t[]){COLUMNS}, NULL}};
    jit_tensor output = {jit_alloc((size_t)ROWS * COLUMNS), U8, 2, (int64_t[]){ROWS, COLUMNS},
                         NULL};
    assert_made(output.data);
    assert_ok(jit_copy(inputs[0].data, column, ROWS));
    assert_ok(jit_copy(inputs[1].data, row, COLUMNS));
    assert_ok(jit_launch(
        jit_define("f(a: u8, b: u8) -> u8 { a ^ b }"),
        &(jit_call){.inputs = inputs, .input_count = 2, .outputs = &output, .output_count = 1}));
    assert_ok(
        jit_apply(jit_unary("x + 3", U8), output.data, output.data, (size_t)ROWS * COLUMNS, NULL));

    static uint8_t expected[256][COLUMNS];
    for (size_t i = 0; i < sizeof expected; i++)
        expected[i / COLUMNS][i % COLUMNS] = (uint8_t)((i / COLUMNS ^ row[i % COLUMNS]) + 3);
    size_t right = 0;
    while (right < ROWS &&
           jit_copy(got, (char *)output.data + right * COLUMNS, COLUMNS) == JIT_OK &&
           memcmp(got, expected[column[right]], COLUMNS) == 0)
        right++;
    cr_assert(right == ROWS, "row %zu is wrong", right);
    assert_ok(jit_free(output.data));
    assert_ok(jit_free(inputs[0].data));
    assert_ok(jit_free(inputs[1].data));
}
