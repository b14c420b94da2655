#include "cli/operands.h"

#include "cli/npy.h"
#include "jit/kernel.h"
#include "plan/shapes.h"

#include <stdlib.h>
#include <string.h>

jit_status operands_read_files(const arguments *args, run_operands *o) {
    if (arguments_count(args, NULL) > 1 && arguments_get(args, "--values"))
        return fail(JIT_ERROR_ARGUMENT, "give the inputs as --values or as .npy files, not both");
    for (const char *path; (path = arguments_nth(args, NULL, o->input_count + 1));)
        TRY(npy_read(path, &o->inputs[o->input_count++]));
    return JIT_OK;
}

static jit_status fit_file(run_operands *o, array *a, const char *path,
                           const jit_parameter *wanted) {
    jit_dtype type = wanted->dtype;
    if (a->dtype == type)
        return JIT_OK;
    if (type_is_paired(type) && a->dtype != JIT_U8)
        return fail(JIT_ERROR_ARGUMENT, "'%s' is %s, so %s must hold u8, with two values in a byte",
                    wanted->name, types[type].name, path);
    if (type_is_paired(type)) {
        a->dtype = type;
        return JIT_OK;
    }
    if (!npy_has_type(type) && !a->dtype && a->element_size == types[type].size) {
        a->dtype = type;
        o->raw_bits = true;
        return JIT_OK;
    }
    if (!npy_has_type(type) && a->dtype && type_is_float(a->dtype))
        return array_convert(a, type);
    return fail(JIT_ERROR_ARGUMENT, "%s holds %s, but '%s' is %s", path,
                a->dtype ? types[a->dtype].name : "raw bits (name their type with --dtype)",
                wanted->name, types[type].name);
}

static jit_status allocate_shaped(array *a, jit_dtype type, int rank, const int64_t *shape) {
    *a = (array){.dtype = type, .rank = rank};
    memcpy(a->shape, shape, (size_t)rank * sizeof *shape);
    return array_allocate(a);
}

static void describe_inputs(const run_operands *o, jit_tensor *tensors) {
    for (size_t i = 0; i < o->input_count; i++)
        tensors[i] = (jit_tensor){NULL, o->inputs[i].dtype, o->inputs[i].rank, o->inputs[i].shape};
}

// A whole array and not a broadcast one, so that the variant for contiguous operands serves.
static jit_status fill_gradient(const char *value, const jit_parameter *about, tensor_shape shape,
                                array *a) {
    if ((shape.rank && shape.extents[0] < 0) || type_is_paired(about->dtype))
        return fail(JIT_ERROR_ARGUMENT, "--grad cannot fill '%s'; give it before the other inputs",
                    about->name);
    array one;
    jit_status status = array_parse(value, about->dtype, &one);
    if (status == JIT_OK && one.count != 1)
        status = fail(JIT_ERROR_ARGUMENT, "--grad takes one number");
    if (status == JIT_OK)
        status = allocate_shaped(a, about->dtype, shape.rank, shape.extents);
    for (size_t i = 0; status == JIT_OK && i < a->count; i++)
        memcpy(a->data + i * a->element_size, one.data, a->element_size);
    array_free(&one);
    return status;
}

// The other inputs settle the job's shape, and with it the incoming gradients'.
static jit_status fill_gradients(const char *value, const program *p, run_operands *o) {
    program others = *p;
    others.inputs += p->gradient_count;
    others.forms += p->gradient_count;
    others.input_count -= p->gradient_count;
    jit_tensor tensors[JIT_MAX_TENSORS];
    describe_inputs(o, tensors);
    job_shape job;
    TRY(shapes_of_job(&others, tensors + p->gradient_count, NULL, &job));
    for (size_t i = 0; i < p->gradient_count; i++) {
        tensor_shape shape;
        shapes_of_operand(p, &job, i, &shape);
        TRY(fill_gradient(value, &p->inputs[i], shape, &o->inputs[i]));
    }
    return JIT_OK;
}

static jit_status complete_inputs(const arguments *args, const program *p, run_operands *o) {
    size_t files = o->input_count, given = files + arguments_count(args, "--values");
    const char *gradient = arguments_get(args, "--grad");
    // The incoming gradients may be given like the other inputs, before them.
    size_t filled = given == p->input_count ? 0 : p->gradient_count;
    if (given + filled != p->input_count)
        return fail(JIT_ERROR_ARGUMENT,
                    "the kernel takes %zu input%s, as --values or .npy files, not %zu",
                    p->input_count - filled, p->input_count - filled == 1 ? "" : "s", given);
    if (gradient && !filled)
        return fail(JIT_ERROR_ARGUMENT, "--grad goes with --backward, in place of the first input");

    memmove(o->inputs + filled, o->inputs, files * sizeof *o->inputs);
    memset(o->inputs, 0, filled * sizeof *o->inputs);
    o->input_count = p->input_count;
    for (size_t i = 0; i < given; i++) {
        array *a = &o->inputs[filled + i];
        const jit_parameter *wanted = &p->inputs[filled + i];
        TRY(files ? fit_file(o, a, arguments_nth(args, NULL, i + 1), wanted)
                  : array_parse(arguments_nth(args, "--values", i), wanted->dtype, a));
    }
    return filled ? fill_gradients(gradient ?: "1", p, o) : JIT_OK;
}

// `given` is a count of rows, which start as zeros, or else the file that has the table.
static jit_status make_table(run_operands *o, const char *given, const jit_parameter *about,
                             jit_output *wanted, array *a) {
    if (!given)
        return fail(JIT_ERROR_ARGUMENT,
                    "the output '%s' is a table: give --table ROWS, or --table FILE.npy",
                    about->name);
    if (*given && !given[strspn(given, "0123456789")]) {
        wanted->shape[0] = strtoll(given, NULL, 10);
        TRY(allocate_shaped(a, about->dtype, wanted->rank, wanted->shape));
        memset(a->data, 0, a->count * a->element_size);
        return JIT_OK;
    }
    TRY(npy_read(given, a));
    if (a->first_index_fastest)
        return fail(JIT_ERROR_ARGUMENT, "%s is in Fortran order; save the table in C order", given);
    return fit_file(o, a, given, about);
}

static jit_status make_outputs(const arguments *args, jit_kernel *k, run_operands *o) {
    const program *p = k->program;
    jit_tensor inputs[JIT_MAX_TENSORS];
    jit_output wanted[JIT_MAX_TENSORS];
    describe_inputs(o, inputs);
    TRY(jit_outputs_for(k, inputs, p->input_count, wanted));
    size_t tables = 0;
    for (size_t i = 0; i < p->output_count; i++)
        TRY(p->forms[p->input_count + i].is_table
                ? make_table(o, arguments_nth(args, "--table", tables++), &p->outputs[i],
                             &wanted[i], &o->outputs[i])
                : allocate_shaped(&o->outputs[i], wanted[i].dtype, wanted[i].rank,
                                  wanted[i].shape));
    if (arguments_count(args, "--table") > tables)
        return fail(JIT_ERROR_ARGUMENT, "--table goes with an output such as 'T[slot]', once each");
    return JIT_OK;
}

static jit_status set_scalar(const char *setting, const program *p, run_operands *o, bool *is_set) {
    const char *equals = strchr(setting, '=');
    if (!equals)
        return fail(JIT_ERROR_ARGUMENT, "--set takes NAME=VALUE, not '%s'", setting);
    slice name = slice_trim((slice){setting, (size_t)(equals - setting)});
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < p->scalar_count; i++)
            if (slice_is(name, p->scalars[i].name)) {
                is_set[i] = true;
                return scalar_parse(slice_of(equals + 1), &o->scalars[i]);
            }
        name = slice_is(name, "scalar") ? slice_of("alpha") : name;
    }
    return fail(JIT_ERROR_ARGUMENT, "the kernel has no scalar named '%.*s'",
                (int)(equals - setting), setting);
}

jit_status operands_complete(const arguments *args, jit_kernel *k, run_operands *o) {
    const program *p = k->program;
    bool is_set[JIT_MAX_SCALARS] = {0};
    for (size_t i = 0; i < arguments_count(args, "--set"); i++)
        TRY(set_scalar(arguments_nth(args, "--set", i), p, o, is_set));
    for (size_t i = 0; i < p->scalar_count; i++)
        if (!is_set[i])
            return fail(JIT_ERROR_ARGUMENT, "the scalar '%s' is missing: give --set %s=VALUE",
                        p->scalars[i].name, p->scalars[i].name);
    TRY(complete_inputs(args, p, o));
    return make_outputs(args, k, o);
}

void operands_free(run_operands *o) {
    for (size_t i = 0; i < JIT_MAX_TENSORS; i++) {
        array_free(&o->inputs[i]);
        array_free(&o->outputs[i]);
    }
}
