#include "cli/operands.h"

#include "cli/npy.h"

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

// A whole array and not a broadcast one, so that the dense variant serves.
static jit_status fill_gradient(const char *value, const array *like, jit_dtype type, array *a) {
    array one;
    jit_status status = array_parse(value, type, &one);
    if (status == JIT_OK && one.count != 1)
        status = fail(JIT_ERROR_ARGUMENT, "--grad takes one number");
    *a = *like;
    a->dtype = type;
    if (status == JIT_OK)
        status = array_allocate(a);
    for (size_t i = 0; status == JIT_OK && i < a->count; i++)
        memcpy(a->data + i * a->element_size, one.data, a->element_size);
    array_free(&one);
    return status;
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
    array like = {0};
    TRY(operands_shape(o, &like));
    for (size_t i = 0; i < filled; i++)
        TRY(fill_gradient(gradient ? gradient : "1", &like, p->inputs[i].dtype, &o->inputs[i]));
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

jit_status operands_complete(const arguments *args, const program *p, run_operands *o) {
    bool is_set[JIT_MAX_SCALARS] = {0};
    for (size_t i = 0; i < arguments_count(args, "--set"); i++)
        TRY(set_scalar(arguments_nth(args, "--set", i), p, o, is_set));
    for (size_t i = 0; i < p->scalar_count; i++)
        if (!is_set[i])
            return fail(JIT_ERROR_ARGUMENT, "the scalar '%s' is missing: give --set %s=VALUE",
                        p->scalars[i].name, p->scalars[i].name);
    return complete_inputs(args, p, o);
}

void operands_free(run_operands *o) {
    for (size_t i = 0; i < o->input_count; i++)
        array_free(&o->inputs[i]);
}

jit_status operands_shape(const run_operands *o, array *result) {
    jit_tensor shapes[JIT_MAX_TENSORS];
    for (size_t i = 0; i < o->input_count; i++)
        shapes[i] = (jit_tensor){.rank = o->inputs[i].rank, .shape = o->inputs[i].shape};
    return layout_broadcast(shapes, o->input_count, &result->rank, result->shape);
}
