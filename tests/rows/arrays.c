#include "rows/arrays.h"

#include "cli/elements.h"
#include "device/device.h"
#include "plan/shapes.h"

#include <stdlib.h>
#include <string.h>

static arena memory;

void arrays_forget(void) {
    arena_free(&memory);
}

array array_filled(jit_dtype dtype, shape s, long double value) {
    array a = {dtype, s, 1};
    for (int axis = 0; axis < s.rank; axis++)
        a.count *= s.extents[axis];
    a.at = arena_alloc(&memory, (size_t)(a.count + 1) * sizeof *a.at);
    cr_assert(a.at);
    for (int64_t i = 0; i < a.count; i++)
        a.at[i] = value;
    return a;
}

array array_from(jit_dtype dtype, shape s, const long double *values, size_t count) {
    array a = array_filled(dtype, s, 0);
    cr_assert((size_t)a.count == count, "%zu values for the shape %s", count,
              shape_text_of(s.rank, s.extents).text);
    memcpy(a.at, values, count * sizeof *values);
    return a;
}

static void put(unsigned char *element, jit_dtype dtype, long double value) {
    if (type_is_float(dtype) && !type_is_paired(dtype))
        element_set_real((char *)element, dtype, (double)value);
    else
        memcpy(element, &(uint64_t){value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value},
               types[dtype].size);
}

static long double get(const unsigned char *element, jit_dtype dtype) {
    if (type_is_paired(dtype))
        return *element;
    if (type_is_float(dtype))
        return element_real((const char *)element, dtype);
    uint64_t bits = element_integer((const char *)element, dtype);
    return types[dtype].kind == KIND_SIGNED ? (long double)(int64_t)bits : (long double)bits;
}

array array_random(jit_dtype dtype, shape s, uint64_t *seed) {
    array a = array_filled(dtype, s, 0);
    for (int64_t i = 0; i < a.count; i++) {
        unsigned char element[sizeof(uint64_t)];
        double unit = random_unit(seed);
        put(element, dtype, type_is_float(dtype) ? 4 * unit - 2 : 100 * unit);
        a.at[i] = get(element, dtype);
    }
    return a;
}

array array_rows(array a, int64_t first, int64_t count) {
    int64_t each = a.count / a.shape.extents[0];
    a.shape.extents[0] = count;
    return (array){a.dtype, a.shape, count * each, a.at + first * each};
}

array array_moved(array a, array direction, long double distance) {
    array moved = array_filled(a.dtype, a.shape, 0);
    for (int64_t i = 0; i < moved.count; i++)
        moved.at[i] = a.at[i] + distance * direction.at[i];
    return moved;
}

static view place(array a, placing how, buffer *in, uint64_t *seed) {
    view v = {in, GUARD_BYTES + (how == SHIFTED ? types[a.dtype].size : 0), a.dtype, a.shape.rank};
    memcpy(v.shape, a.shape.extents, sizeof v.shape);
    int64_t stride = 1;
    for (int i = 0; i < v.rank; i++) {
        int axis = how == TRANSPOSED ? i : v.rank - 1 - i;
        v.strides[axis] = stride;
        stride *= v.shape[axis];
    }
    *in = buffer_create(how == SCATTERED && a.count ? view_scatter(&v, 1, seed)
                                                    : (size_t)(a.count + 1) * types[a.dtype].size,
                        seed);
    for (int64_t i = 0; i < a.count; i++)
        put(view_element(&v, &v, i), a.dtype, a.at[i]);
    assert_ok(jit_copy(in->device, in->host, in->bytes));
    return v;
}

// The host's copy takes the elements too, so that any other change shows.
static array collect(const view *v, array like) {
    array a = array_filled(like.dtype, like.shape, 0);
    unsigned char *actual = malloc(v->in->bytes);
    assert_ok(jit_copy(actual, v->in->device, v->in->bytes));
    for (int64_t i = 0; i < a.count; i++) {
        unsigned char *element = view_element(v, v, i);
        memcpy(element, actual + (element - v->in->host), types[a.dtype].size);
        a.at[i] = get(element, a.dtype);
    }
    free(actual);
    return a;
}

static jit_status shape_outputs(jit_kernel *kernel, const jit_call *call, array *outputs) {
    jit_output wanted[MOST_OPERANDS];
    for (size_t i = 0; i < call->output_count; i++) {
        if (outputs[i].dtype)
            continue;
        TRY(jit_outputs_for(kernel, call->inputs, call->input_count, wanted));
        shape s = {wanted[i].rank};
        memcpy(s.extents, wanted[i].shape, (size_t)s.rank * sizeof *s.extents);
        outputs[i] = array_filled(wanted[i].dtype, s, 77);
    }
    return JIT_OK;
}

static jit_status launch_with_scratch(jit_kernel *kernel, jit_call call, uint64_t *seed) {
    TRY(jit_scratch_bytes(kernel, &call, &call.scratch_bytes));
    buffer scratch = buffer_create(call.scratch_bytes, seed);
    call.version = JIT_CALL_WITH_SCRATCH;
    call.scratch = scratch.device + GUARD_BYTES;
    jit_status status = jit_launch(kernel, &call);
    assert_ok(jit_copy(scratch.host + GUARD_BYTES, call.scratch, call.scratch_bytes));
    buffer_check(&scratch, JIT_U8, "around the scratch");
    buffer_free(&scratch);
    return status;
}

results try_launch(jit_kernel *kernel, request r) {
    assert_made(kernel);
    const jit_signature *s = jit_signature_of(kernel);
    buffer buffers[2 * MOST_OPERANDS] = {0};
    view views[2 * MOST_OPERANDS];
    jit_tensor tensors[2 * MOST_OPERANDS];
    size_t n = 0;
    for (; n < MOST_OPERANDS && r.inputs[n].dtype; n++) {
        views[n] = place(r.inputs[n], r.placing, &buffers[n], &r.seed);
        tensors[n] = view_tensor(&views[n]);
    }
    jit_call call = {0, tensors, n, tensors + n, s->output_count, r.scalars, s->scalar_count};
    results got = {shape_outputs(kernel, &call, r.outputs)};
    for (size_t i = 0; !got.status && i < s->output_count; i++) {
        views[n + i] = r.over[i] ? views[r.over[i] - 1]
                                 : place(r.outputs[i], r.placing, &buffers[n + i], &r.seed);
        tensors[n + i] = view_tensor(&views[n + i]);
    }
    if (!got.status)
        got.status = r.gives_scratch ? launch_with_scratch(kernel, call, &r.seed)
                                     : jit_launch(kernel, &call);
    const char *error = formatted("%s", jit_last_error());
    for (size_t i = 0; !got.status && i < s->output_count; i++)
        got.at[i] = collect(&views[n + i], r.outputs[i]);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        if (buffers[i].host) {
            buffer_check(&buffers[i], JIT_U8, formatted("%s, around operand %zu", s->name, i));
            buffer_free(&buffers[i]);
        }
    if (got.status)
        error_set(got.status, "%s", error);
    return got;
}

results launch_text(const char *definition, request r) {
    results got = try_launch(jit_define(definition), r);
    cr_assert(got.status == JIT_OK, "%s: %s", definition, jit_last_error());
    return got;
}

void expect_array(const char *what, array got, array wanted, double tolerance) {
    cr_assert(got.count == wanted.count, "%s: %jd values, not %jd", what, got.count, wanted.count);
    for (int64_t i = 0; i < got.count; i++) {
        long double a = got.at[i], b = wanted.at[i];
        if (a == b || (isnan(a) && isnan(b)) ||
            (isfinite(b) && fabsl(a - b) <= tolerance * fmaxl(1, fabsl(b))))
            continue;
        cr_expect_fail("%s: element %jd of %s is %.17Lg, not %.17Lg", what, i,
                       shape_text_of(got.shape.rank, got.shape.extents).text, a, b);
        return;
    }
}

void expect_shape(array got, jit_dtype dtype, shape wanted) {
    cr_expect_str_eq(
        formatted("%s%s", jit_dtype_name(got.dtype),
                  shape_text_of(got.shape.rank, got.shape.extents).text),
        formatted("%s%s", jit_dtype_name(dtype), shape_text_of(wanted.rank, wanted.extents).text));
}

// Few units, and little shared memory, bring every threshold within reach of small jobs.
void pretend_wave(unsigned lanes) {
    static target_family family;
    static tuning tuned;
    device_visit visit;
    setenv("HIPJIT_DEVICE", "cpu", 1);
    assert_ok(cpu_backend.enter(0, &visit));
    device *host = (device *)visit.device;
    tuned = *family_of(BACKEND_HIP, 0x942)->tuning;
    tuned.elements_per_thread = host->target.family->tuning->elements_per_thread;
    family = *host->target.family;
    family.wave = lanes;
    family.shared_bytes = 64 << 10;
    family.tuning = &tuned;
    host->target.family = &family;
    host->units = 2;
}
