// jit_apply and jit_launch, and what a caller may ask about a launch beforehand.
#include "jit/launch.h"

#include "jit/load.h"
#include "jit/open_types.h"
#include "plan/call_layout.h"
#include "plan/scalars.h"
#include "plan/shapes.h"

#include <string.h>

// What is to be done with a call. With `scratch_bytes`, it only says how much of that it would
// take.
typedef struct {
    launch_place where;
    size_t *scratch_bytes;
    scratch_source *source;
} errand;

static jit_status launch_on(jit_kernel *k, const device *d, const layout *l,
                            const uint64_t *scalars, errand e) {
    placement *p = NULL;
    TRY(load_placement(k, d, &p));
    job j = placement_job(p, l, scalars);
    variant_id id = 0;
    TRY(placement_choose(p, &j, e.where.stream, &id));
    if (e.scratch_bytes)
        return placement_scratch(p, id, &j, e.scratch_bytes);
    if (e.source) {
        TRY(placement_scratch(p, id, &j, &e.where.scratch_bytes));
        if (e.where.scratch_bytes)
            TRY(e.source->get(e.source, e.where.scratch_bytes, &e.where.scratch));
    }
    return placement_launch(p, id, &j, e.where);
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
    return launch_on(k, visit.device, l, scalars, (errand){0});
}

static jit_status launch(jit_kernel *k, const layout *l, const jit_scalar *given,
                         const uint64_t *scalars, errand e) {
    if (!l->has_work)
        return JIT_OK;
    if (k->context->remote)
        return e.scratch_bytes ? JIT_OK : launch_in_daemon(k, l, given, scalars);
    device_visit visit;
    TRY(context_enter(k->context, &visit));
    jit_status status = launch_on(k, visit.device, l, scalars, e);
    device_leave(&visit);
    return status;
}

jit_status jit_apply(jit_kernel *kernel, void *output, const void *input, size_t count,
                     void *stream) {
    if (!kernel)
        return kernel_missing();
    if (kernel_is_open(kernel))
        return fail(JIT_ERROR_ARGUMENT,
                    "%s has open types, and jit_apply is told of none; use "
                    "jit_launch, or settle them with jit_for_types",
                    kernel->program->name);
    layout l;
    TRY(layout_of_array(kernel->program, output, input, count, &l));
    TRY(scalars_pack(kernel->program, NULL, 0, NULL));
    return launch(kernel, &l, NULL, NULL, (errand){{stream}});
}

static jit_status launch_call(jit_kernel *kernel, const jit_call *call, errand e) {
    if (!kernel || !call)
        return kernel ? fail(JIT_ERROR_ARGUMENT, "the call is NULL") : kernel_missing();
    e.where = (launch_place){call->stream};
    if (call->version == JIT_CALL_WITH_SCRATCH)
        e.where = (launch_place){call->stream, call->scratch, call->scratch_bytes};
    else
        TRY(check_struct_version("jit_call", call->version));
    TRY(kernel_close(&kernel, call->inputs, call->input_count));
    layout l;
    uint64_t scalars[JIT_MAX_SCALARS];
    TRY(layout_of_call(kernel->program, call, &l));
    TRY(scalars_pack(kernel->program, call->scalars, call->scalar_count, scalars));
    return launch(kernel, &l, call->scalars, scalars, e);
}

jit_status jit_launch(jit_kernel *kernel, const jit_call *call) {
    return launch_call(kernel, call, (errand){0});
}

jit_status launch_with_scratch_from(jit_kernel *kernel, const jit_call *call,
                                    scratch_source *source) {
    return launch_call(kernel, call, (errand){.source = source});
}

jit_status jit_scratch_bytes(jit_kernel *kernel, const jit_call *call, size_t *bytes) {
    if (!bytes)
        return fail(JIT_ERROR_ARGUMENT, "the place for the size is NULL");
    *bytes = 0;
    return launch_call(kernel, call, (errand){.scratch_bytes = bytes});
}

jit_status jit_outputs_for(jit_kernel *kernel, const jit_tensor *inputs, size_t input_count,
                           jit_output *outputs) {
    if (!kernel || !outputs)
        return kernel ? fail(JIT_ERROR_ARGUMENT, "the outputs are NULL") : kernel_missing();
    TRY(kernel_close(&kernel, inputs, input_count));
    const program *p = kernel->program;
    TRY(layout_check_inputs(p, inputs, input_count));
    job_shape job;
    TRY(shapes_of_job(p, inputs, NULL, &job));
    for (size_t i = 0; i < p->output_count; i++) {
        tensor_shape shape;
        shapes_of_operand(p, &job, input_count + i, &shape);
        outputs[i].dtype = p->outputs[i].dtype;
        outputs[i].rank = shape.rank;
        memcpy(outputs[i].shape, shape.extents, (size_t)shape.rank * sizeof *shape.extents);
    }
    return JIT_OK;
}
