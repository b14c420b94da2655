#include "cli/kernel_option.h"
#include "cli/npy.h"
#include "cli/operands.h"
#include "jit/kernel.h"
#include "plan/compact.h"

typedef struct {
    jit_context *context;
    jit_kernel *kernel;
    run_operands operands;
    jit_tensor tensors[JIT_MAX_TENSORS]; // on the device: the inputs, then the outputs
    void *copies[JIT_MAX_TENSORS];       // their memory, unless the device uses the host's own
    int64_t strides[JIT_MAX_TENSORS][JIT_MAX_RANK];
} run;

static jit_status uses_host_memory(jit_context *context, bool *on_host) {
    *on_host = false;
    if (context->remote)
        return JIT_OK;
    device_visit visit;
    TRY(context_enter(context, &visit));
    *on_host = visit.device->target.backend == BACKEND_CPU;
    device_leave(&visit);
    return JIT_OK;
}

static jit_status place(run *r, size_t operand, const array *a, bool on_host) {
    bool as_it_is = on_host && a->count && (uintptr_t)a->data % a->element_size == 0;
    if (!as_it_is)
        r->copies[operand] = jit_alloc_in(r->context, a->count * a->element_size);
    jit_tensor *t = &r->tensors[operand];
    *t = (jit_tensor){as_it_is ? a->data : r->copies[operand], a->dtype, a->rank, a->shape, NULL};
    if (a->first_index_fastest && a->count) {
        t->strides = r->strides[operand];
        for (int axis = 0; axis < a->rank; axis++)
            r->strides[operand][axis] = axis ? t->strides[axis - 1] * a->shape[axis - 1] : 1;
    }
    return t->data ? JIT_OK : jit_last_status();
}

static jit_status compute(run *r) {
    const jit_signature *s = jit_signature_of(r->kernel);
    bool on_host = false;
    TRY(uses_host_memory(r->context, &on_host));
    array *outputs = r->operands.outputs;
    for (unsigned i = 0; i < s->input_count + s->output_count; i++) {
        const array *a = i < s->input_count ? &r->operands.inputs[i] : &outputs[i - s->input_count];
        TRY(place(r, i, a, on_host));
        if (r->copies[i] && packed_is_read(r->kernel->program, i))
            TRY(jit_copy_in(r->context, r->copies[i], a->data, a->count * a->element_size));
    }
    const jit_tensor *results = r->tensors + s->input_count;
    TRY(jit_launch(r->kernel, &(jit_call){.inputs = r->tensors,
                                          .input_count = s->input_count,
                                          .outputs = results,
                                          .output_count = s->output_count,
                                          .scalars = r->operands.scalars,
                                          .scalar_count = s->scalar_count}));
    for (size_t i = 0; i < s->output_count; i++)
        if (r->copies[s->input_count + i])
            TRY(jit_copy_in(r->context, outputs[i].data, results[i].data,
                            outputs[i].count * outputs[i].element_size));
    return JIT_OK;
}

static jit_status report(run *r, array *output, const char *path) {
    if (!path) {
        array_print(output);
        return JIT_OK;
    }
    if (type_is_paired(output->dtype))
        output->dtype = JIT_U8;
    if (!npy_has_type(output->dtype) && !r->operands.raw_bits)
        TRY(array_convert(output, JIT_F32));
    return npy_write(path, output);
}

static jit_status open_context(const arguments *args, run *r) {
    const char *device = arguments_get(args, "--device");
    if (device && arguments_get(args, "--daemon"))
        return fail(JIT_ERROR_ARGUMENT,
                    "--daemon runs on the daemon's own device, so it takes no --device");
    r->context = jit_context_create(
        &(jit_options){.device = arguments_get(args, "--daemon") ? "daemon" : device});
    return r->context ? JIT_OK : jit_last_status();
}

static jit_status run_kernel(const arguments *args, run *r) {
    TRY(operands_read_files(args, &r->operands));
    kernel_types given = {.file_count = r->operands.input_count};
    for (size_t i = 0; i < given.file_count; i++)
        given.of_files[i] = r->operands.inputs[i].dtype;
    const char *named = arguments_get(args, "--dtype");
    TRY(named ? type_require(named, &given.named) : JIT_OK);
    TRY(open_context(args, r));
    TRY(kernel_option_read(args, &given, r->context, &r->kernel));
    const program *p = r->kernel->program;
    TRY(operands_complete(args, r->kernel, &r->operands));
    size_t files = arguments_count(args, "-o");
    if (files && files != p->output_count)
        return fail(JIT_ERROR_ARGUMENT,
                    "the kernel has %zu output%s, so it needs as many -o, not %zu", p->output_count,
                    p->output_count == 1 ? "" : "s", files);

    TRY(compute(r));
    for (size_t i = 0; i < p->output_count; i++)
        TRY(report(r, &r->operands.outputs[i], arguments_nth(args, "-o", i)));
    return JIT_OK;
}

static jit_status run_and_free(const arguments *args) {
    static run r;
    jit_status status = run_kernel(args, &r);
    if (status != JIT_OK)
        return status; // freeing on a failed device would replace the error
    for (size_t i = 0; i < JIT_MAX_TENSORS; i++)
        jit_free_in(r.context, r.copies[i]);
    operands_free(&r.operands);
    jit_context_destroy(r.context);
    return JIT_OK;
}

const command run_command = {
    .name = "run",
    .operands = "KERNEL [IN.npy]...",
    .summary = "Run a kernel on numbers or on .npy files",
    .least_operands = 1,
    .most_operands = JIT_MAX_TENSORS,
    .options =
        (const command_option[]){
            KERNEL_OPTIONS,
            {"--values", "1,2,3",
             "one input's elements, or rows as in [1,2],[3,4]; repeat it for each input", true},
            {"--table", "N|FILE.npy",
             "for an output that is a table: N rows of zeros, or its contents", true},
            {"--set", "NAME=V", "a scalar's value", true},
            {"--grad", "V", "the incoming gradient (default 1)"},
            {"--device", "D", "hip[:N], cuda[:N] or cpu"},
            {"--daemon", NULL, "run in the daemon"},
            {"-o", "OUT.npy", "write an output here, not to stdout; repeat it for each output",
             true},
            {0},
        },
    .run = run_and_free,
};
