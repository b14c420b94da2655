#include "jit/open_types.h"

#include "base/lock.h"
#include "plan/call_layout.h"

#include <string.h>

static jit_status add_closed(jit_kernel *open, const uint8_t *key, jit_kernel **closed) {
    jit_dtype given[JIT_MAX_TENSORS];
    for (size_t i = 0; i < JIT_MAX_TENSORS; i++)
        given[i] = key[i];
    program *p = program_parse_for(open->text, given);
    if (!p)
        return jit_last_status();
    jit_status status =
        kernel_intern(open->context, slice_of(p->closed_text), JIT_NO_DTYPE, closed);
    program_free(p);
    TRY(status);
    lock_take(LOCK_KERNELS);
    closed_kernel *added = arena_alloc(&open->context->interned, sizeof *added);
    if (added) {
        *added = (closed_kernel){.kernel = *closed, .next = open->closed};
        memcpy(added->types, key, sizeof added->types);
        open->closed = added;
    }
    lock_drop(LOCK_KERNELS);
    return added ? JIT_OK : fail_memory();
}

jit_status kernel_close_for(jit_kernel **k, const uint8_t key[JIT_MAX_TENSORS]) {
    const closed_kernel *known = (*k)->closed;
    while (known && memcmp(known->types, key, sizeof known->types) != 0)
        known = known->next;
    if (!known)
        return add_closed(*k, key, k);
    *k = known->kernel;
    return JIT_OK;
}

// A derived kernel's inputs end with those that were written.
jit_status kernel_close_open(jit_kernel **k, const jit_tensor *inputs, size_t count) {
    const program *p = (*k)->program;
    if (count < p->written_inputs || !inputs)
        return layout_check_inputs(p, inputs, count);
    uint8_t key[JIT_MAX_TENSORS] = {0};
    for (uint32_t rest = p->open_inputs; rest; rest &= rest - 1) {
        unsigned i = (unsigned)__builtin_ctz(rest);
        jit_dtype type = inputs[count - p->written_inputs + i].dtype;
        if (!type_is_valid(type))
            return fail(JIT_ERROR_ARGUMENT, "'%s' is of an unknown type",
                        p->inputs[p->input_count - p->written_inputs + i].name);
        key[i] = (uint8_t)type;
    }
    return kernel_close_for(k, key);
}
