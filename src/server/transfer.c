#include "server/transfer.h"

#include "plan/compact.h"

#include <stdlib.h>

typedef struct {
    jit_context *context;
    layout host, device;
    void *buffers[JIT_MAX_TENSORS];
} transfer;

static bool is_packed(const transfer *t, unsigned operand) {
    for (unsigned d = 0; d < t->host.rank; d++)
        if (t->host.stride[d][operand] != t->device.stride[d][operand])
            return false;
    return true;
}

// What lies between an output's elements is not ours to write, so such an operand goes through a
// packed copy on the host.
static jit_status move(const transfer *t, unsigned operand) {
    size_t size = packed_size(&t->host, operand);
    char *copy = is_packed(t, operand) ? NULL : malloc(size);
    if (!copy && !is_packed(t, operand))
        return fail_memory();
    layout packed = t->device;
    char *near = packed.data[operand] = copy ?: t->host.data[operand];
    bool inward = operand < t->host.first_output;
    if (copy && inward)
        layout_copy(&packed, &t->host, operand);
    jit_status status = inward ? jit_copy_in(t->context, t->buffers[operand], near, size)
                               : jit_copy_in(t->context, near, t->buffers[operand], size);
    if (copy && !inward && status == JIT_OK)
        layout_copy(&t->host, &packed, operand);
    free(copy);
    return status;
}

static jit_status move_and_launch(transfer *t, jit_kernel *k, jit_call call) {
    jit_tensor tensors[JIT_MAX_TENSORS];
    tensor_axes axes[JIT_MAX_TENSORS];
    t->device = t->host;
    for (unsigned i = 0; i < t->host.operands; i++) {
        t->buffers[i] = jit_alloc_in(t->context, packed_size(&t->host, i));
        if (!t->buffers[i])
            return jit_last_status();
        packed_place(&t->device, i, t->buffers[i]);
        tensors[i] = layout_tensor(k->program, &t->device, i, &axes[i]);
        if (i < t->host.first_output)
            TRY(move(t, i));
    }
    call.inputs = tensors;
    call.outputs = tensors + call.input_count;
    TRY(jit_launch(k, &call));
    for (unsigned i = t->host.first_output; i < t->host.operands; i++)
        TRY(move(t, i));
    return JIT_OK;
}

jit_status transfer_launch(jit_kernel *k, const jit_call *call) {
    transfer t = {.context = k->context};
    TRY(layout_of_call(k->program, call, &t.host));
    if (t.host.count == 0)
        return jit_launch(k, call);
    jit_status status = move_and_launch(&t, k, *call);
    // Freeing on a failed device would replace the error, and that device's executor is ending.
    for (unsigned i = 0; status != JIT_ERROR_DEVICE && i < t.host.operands; i++)
        jit_free_in(t.context, t.buffers[i]);
    return status;
}
