// jit_apply and jit_launch.
#include "jit/load.h"
#include "plan/scalars.h"

static jit_status launch_on(jit_kernel *k, const device *d, const layout *l,
                            const uint64_t *scalars, void *stream) {
    placement *p = NULL;
    TRY(load_placement(k, d, &p));
    job j = placement_job(p, l, scalars);
    variant_id id = 0;
    TRY(placement_choose(p, &j, stream, &id));
    return placement_launch(p, id, &j, stream);
}

// The operands are in host memory, so the CPU can finish what the daemon does not.
static jit_status launch_in_daemon(jit_kernel *k, const layout *l, const jit_scalar *given,
                                   const uint64_t *scalars) {
    bool done = false;
    device_visit visit;
    TRY(remote_run(k->context->remote, kernel_for_daemon(k), l, given, &done));
    if (done)
        return JIT_OK;
    TRY(cpu_backend.enter(0, &visit));
    return launch_on(k, visit.device, l, scalars, NULL);
}

static jit_status launch(jit_kernel *k, const layout *l, const jit_scalar *given,
                         const uint64_t *scalars, void *stream) {
    if (l->count == 0)
        return JIT_OK;
    if (k->context->remote)
        return launch_in_daemon(k, l, given, scalars);
    device_visit visit;
    TRY(context_enter(k->context, &visit));
    jit_status status = launch_on(k, visit.device, l, scalars, stream);
    device_leave(&visit);
    return status;
}

jit_status jit_apply(jit_kernel *kernel, void *output, const void *input, size_t count,
                     void *stream) {
    if (!kernel)
        return kernel_missing();
    layout l;
    TRY(layout_of_array(kernel->program, output, input, count, &l));
    TRY(scalars_pack(kernel->program, NULL, 0, NULL));
    return launch(kernel, &l, NULL, NULL, stream);
}

jit_status jit_launch(jit_kernel *kernel, const jit_call *call) {
    if (!kernel || !call)
        return kernel ? fail(JIT_ERROR_ARGUMENT, "the call is NULL") : kernel_missing();
    TRY(check_struct_version("jit_call", call->version));
    layout l;
    uint64_t scalars[JIT_MAX_SCALARS];
    TRY(layout_of_call(kernel->program, call, &l));
    TRY(scalars_pack(kernel->program, call->scalars, call->scalar_count, scalars));
    return launch(kernel, &l, call->scalars, scalars, call->stream);
}
