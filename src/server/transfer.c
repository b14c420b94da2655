#include "server/transfer.h"

#include "jit/open_types.h"
#include "plan/call_layout.h"
#include "plan/compact.h"

#include <stdlib.h>

typedef struct {
    const jit_kernel *kernel;
    layout host, packed, device; // the second is on the host too, with the device's strides
    void *buffers[JIT_MAX_TENSORS];
    char *copies[JIT_MAX_TENSORS], *before[JIT_MAX_TENSORS];
} transfer;

// What lies between an output's elements is not ours to write, and nor are a table's other rows.
static bool needs_copy(const transfer *t, unsigned operand) {
    for (unsigned d = 0; d < t->host.rank; d++)
        if (t->host.stride[d][operand] != t->device.stride[d][operand])
            return true;
    return operand >= t->host.first_output && t->kernel->program->forms[operand].is_table;
}

static jit_status move_in(transfer *t, unsigned operand) {
    const program *p = t->kernel->program;
    size_t size = packed_size(&t->host, operand);
    if (!size)
        return JIT_OK;
    if (!(t->buffers[operand] = jit_alloc_in(t->kernel->context, size)))
        return jit_last_status();
    packed_place(&t->device, operand, t->buffers[operand]);
    if (needs_copy(t, operand)) {
        if (!(t->copies[operand] = malloc(size)))
            return fail_memory();
        packed_place(&t->packed, operand, t->copies[operand]);
        TRY(packed_fill(p, &t->packed, &t->host, operand, &t->before[operand]));
    }
    return packed_is_read(p, operand)
               ? jit_copy_in(t->kernel->context, t->buffers[operand], t->packed.data[operand], size)
               : JIT_OK;
}

static jit_status move_out(const transfer *t, unsigned operand) {
    if (t->buffers[operand])
        TRY(jit_copy_in(t->kernel->context, t->packed.data[operand], t->buffers[operand],
                        packed_size(&t->host, operand)));
    if (t->copies[operand])
        layout_copy(&t->host, &t->packed, operand, t->before[operand]);
    return JIT_OK;
}

static jit_status move_and_launch(transfer *t, jit_kernel *k, jit_call call) {
    jit_tensor tensors[JIT_MAX_TENSORS];
    tensor_axes axes[JIT_MAX_TENSORS];
    t->packed = t->device = t->host;
    for (unsigned i = 0; i < t->host.operands; i++) {
        TRY(move_in(t, i));
        tensors[i] = layout_tensor(k->program, &t->device, i, &axes[i]);
    }
    call.inputs = tensors;
    call.outputs = tensors + call.input_count;
    TRY(jit_launch(k, &call));
    for (unsigned i = t->host.first_output; i < t->host.operands; i++)
        TRY(move_out(t, i));
    return JIT_OK;
}

jit_status transfer_launch(jit_kernel *k, const jit_call *call) {
    TRY(kernel_close(&k, call->inputs, call->input_count));
    transfer t = {.kernel = k};
    TRY(layout_of_call(k->program, call, &t.host));
    if (!t.host.has_work)
        return jit_launch(k, call);
    jit_status status = move_and_launch(&t, k, *call);
    for (unsigned i = 0; i < t.host.operands; i++) {
        // Freeing on a failed device would replace the error, and that device's executor is ending.
        if (status != JIT_ERROR_DEVICE)
            jit_free_in(k->context, t.buffers[i]);
        free(t.copies[i]);
        free(t.before[i]);
    }
    return status;
}
