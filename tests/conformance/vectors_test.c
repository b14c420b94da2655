// Compilers pack neighbouring conversions and maths into other instructions than one element gets.
// The other suites judge single elements, so these must leave the same bits.
#include "conformance/units.h"
#include "conformance/views.h"
#include "support/sandbox.h"

#include <string.h>

TestSuite(vectors, .init = sandbox_enter, .fini = sandbox_leave);

enum { COUNT = 256, OPERANDS = 4 };

static void launch_part(jit_kernel *kernel, const buffer *buffers, size_t first, int64_t count) {
    jit_tensor tensors[OPERANDS];
    for (size_t i = 0; i < OPERANDS; i++) {
        jit_dtype type = program_operand(kernel->program, i)->dtype;
        tensors[i] = (jit_tensor){buffers[i].device + GUARD_BYTES + first * jit_dtype_size(type),
                                  type, 1, &count, NULL};
    }
    assert_ok(jit_launch(kernel, &(jit_call){.inputs = tensors,
                                             .input_count = 2,
                                             .outputs = tensors + 2,
                                             .output_count = 2}));
}

// The kernel has two inputs and two outputs.
static void check_kernel(const char *definition) {
    jit_kernel *kernel = jit_define(definition);
    assert_made(kernel);
    pretend_units(kernel, 0);
    uint64_t seed = 1;
    buffer buffers[OPERANDS];
    for (size_t i = 0; i < OPERANDS; i++)
        buffers[i] = buffer_create(COUNT * sizeof(uint64_t), &seed);
    size_t count = MAX(size_cap(COUNT * 100) / 100, 32); // each element takes a launch
    for (size_t first = 0; first < count; first++)
        launch_part(kernel, buffers, first, 1);
    for (buffer *b = buffers + 2; b < buffers + OPERANDS; b++) {
        unsigned char unwritten[COUNT * sizeof(uint64_t) + 2 * GUARD_BYTES];
        memcpy(unwritten, b->host, b->bytes);
        assert_ok(jit_copy(b->host, b->device, b->bytes));
        assert_ok(jit_copy(b->device, unwritten, b->bytes));
    }
    launch_part(kernel, buffers, 0, (int64_t)count);
    for (size_t i = 0; i < OPERANDS; i++) {
        buffer_check(&buffers[i], program_operand(kernel->program, i)->dtype, definition);
        buffer_free(&buffers[i]);
    }
}

Test(vectors, convert_every_type_as_single_elements_do) {
    for (jit_dtype type = JIT_F16; type <= JIT_U64; type++) {
        const char *name = jit_dtype_name(type);
        check_kernel(formatted("f(x: %s, y: f16) -> (f32, %s) { x, y*1.1 }", name, name));
    }
}

Test(vectors, compute_activations_as_single_elements_do) {
    static const char *const ops[] = {"silu", "gelu", "gelu_tanh", "mish", "elu", "hardswish"};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        check_kernel(formatted("value_and_grad f(x: f16) -> f16 { %s(x) }", ops[i]));
}
