// Random layouts, through every variant that can compute them, and transposes of every short side.
// Each must leave the same bits as the dense variant does on gathered copies, and touch no other
// byte.
#include "conformance/units.h"
#include "conformance/views.h"
#include "jit/load.h"
#include "plan/call_layout.h"
#include "plan/scalars.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <stdlib.h>
#include <string.h>

TestSuite(layouts, .init = sandbox_enter, .fini = sandbox_leave);

enum { OPERANDS = 8, ROUNDS = 150 };

typedef struct {
    jit_kernel *kernel;
    const jit_signature *s;
    size_t count, buffer_count;
    view views[OPERANDS]; // the inputs, then the outputs
    buffer buffers[OPERANDS];
    uint64_t seed;
    variant_id variant; // VARIANT_COUNT leaves the choice to jit_launch
    unsigned units;     // to plan for
    bool as_gpu;        // whether to plan as for a GPU, whatever the device
} trial;

static const jit_scalar scalar = {.value.real = 3};

static void choose_shape(view *v, uint64_t *seed) {
    static const int64_t extents[] = {1,  2,  3,  5,  7,  8,   16,  17,   31,
                                      32, 33, 64, 65, 96, 130, 257, 1000, 4099};
    int64_t room = (int64_t)size_cap(40000);
    v->rank = (int)random_between(seed, 0, 12) % (VIEW_RANK + 1);
    for (int axis = v->rank - 1; axis >= 0; axis--) {
        do
            v->shape[axis] = extents[random_between(seed, 0, COUNT_OF(extents) - 1)];
        while (v->shape[axis] > room);
        room /= v->shape[axis];
    }
}

static void give_buffer(trial *t, view *v, int twins) {
    v->in = &t->buffers[t->buffer_count++];
    *v->in = buffer_create(view_scatter(v, twins, &t->seed), &t->seed);
}

// Drops leading axes, or shrinks some to 1, or gives them a stride of zero.
static void make_broadcast(trial *t, view *v) {
    int dropped = (int)random_between(&t->seed, 0, v->rank) * (int)random_between(&t->seed, 0, 1);
    v->rank -= dropped;
    memmove(v->shape, v->shape + dropped, (size_t)v->rank * sizeof *v->shape);
    for (int axis = 0; axis < v->rank; axis++)
        v->shape[axis] = random_between(&t->seed, 0, 3) ? v->shape[axis] : 1;
    give_buffer(t, v, 1);
    for (int axis = 0; axis < v->rank; axis++)
        v->strides[axis] *= random_between(&t->seed, 0, 5) != 0;
}

// Moves the view to the other half of each of its innermost lines.
static void make_twin(view *v) {
    int inner = 0;
    for (int axis = 0; axis < v->rank; axis++)
        if (llabs(v->strides[axis]) < llabs(v->strides[inner]))
            inner = axis;
    v->offset += (size_t)(v->rank ? llabs(v->strides[inner]) * v->shape[inner] : 1) *
                 jit_dtype_size(v->dtype);
}

static void choose_operands(trial *t) {
    view whole = {0}, *first_output = &t->views[t->s->input_count];
    choose_shape(&whole, &t->seed);
    int64_t aliasing = random_between(&t->seed, 0, 5);
    for (size_t i = t->count; i-- > 0;) {
        view *v = &t->views[i];
        *v = whole;
        v->dtype = program_operand(t->kernel->program, i)->dtype;
        if (v >= first_output) {
            give_buffer(t, v, v == first_output && aliasing == 1 ? 2 : 1);
        } else if (i == 0 && aliasing <= 1 && v->dtype == first_output->dtype) {
            *v = *first_output;
            if (aliasing == 1)
                make_twin(v);
        } else if (random_between(&t->seed, 0, 3) == 0) {
            make_broadcast(t, v);
        } else {
            give_buffer(t, v, 1);
        }
    }
}

// The even inputs lie across the outputs, and the others along them.
static void choose_transposed(trial *t, int64_t a, int64_t b) {
    for (size_t i = 0; i < t->count; i++) {
        bool across = i < t->s->input_count && i % 2 == 0;
        jit_dtype dtype = program_operand(t->kernel->program, i)->dtype;
        buffer *in = &t->buffers[t->buffer_count++];
        *in = buffer_create((size_t)(a * b) * jit_dtype_size(dtype), &t->seed);
        t->views[i] = (view){in, GUARD_BYTES, dtype, 2, {b, a}, {across ? 1 : a, across ? b : 1}};
    }
}

// Leaves on the host what the launch must leave on the device.
static void predict(trial *t) {
    const view *shape = &t->views[t->s->input_count];
    int64_t count = view_count(shape);
    void *dense[OPERANDS] = {0};
    for (size_t i = 0; i < t->count; i++) {
        size_t size = jit_dtype_size(t->views[i].dtype);
        dense[i] = malloc((size_t)count * size);
        for (int64_t e = 0; i < t->s->input_count && e < count; e++)
            memcpy((char *)dense[i] + e * size, view_element(&t->views[i], shape, e), size);
    }
    run_dense(NULL, t->kernel, (const void **)dense, dense + t->s->input_count, (size_t)count,
              &scalar);
    for (size_t i = 0; i < t->count; i++) {
        size_t size = jit_dtype_size(t->views[i].dtype);
        for (int64_t e = 0; i >= t->s->input_count && e < count; e++)
            memcpy(view_element(&t->views[i], shape, e), (char *)dense[i] + e * size, size);
        free(dense[i]);
    }
}

static bool has_variant(const jit_kernel *kernel, variant_id variant) {
    const placement *p = kernel->placements;
    return variants[variant]->measure(kernel->program, &p->device->target, &(geometry){0});
}

// False if the variant cannot take this layout.
static bool launch(const trial *t) {
    variant_id variant = t->variant;
    jit_tensor tensors[OPERANDS];
    for (size_t i = 0; i < t->count; i++)
        tensors[i] = view_tensor(&t->views[i]);
    jit_call call = {.inputs = tensors,
                     .input_count = t->s->input_count,
                     .outputs = tensors + t->s->input_count,
                     .output_count = t->s->output_count,
                     .scalars = &scalar,
                     .scalar_count = t->s->scalar_count};
    if (variant == VARIANT_COUNT) {
        assert_ok(jit_launch(t->kernel, &call));
        return true;
    }
    layout l;
    uint64_t words[1];
    placement *p = t->kernel->placements;
    assert_ok(layout_of_call(t->kernel->program, &call, &l));
    assert_ok(scalars_pack(t->kernel->program, &scalar, call.scalar_count, words));
    job j = placement_job(p, &l, words);
    j.geometry = &(geometry){0};
    if (!has_variant(t->kernel, variant) || !variant_allows(variant, &j))
        return false;
    assert_ok(placement_load(p, variant, NULL));
    if (t->as_gpu && p->device->target.backend == BACKEND_CPU)
        pretend_gpu(t->kernel);
    assert_ok(placement_launch(p, variant, &j, (launch_place){0}));
    return true;
}

static trial trial_of(jit_kernel *kernel, uint64_t seed, variant_id variant, unsigned units) {
    const jit_signature *s = jit_signature_of(kernel);
    return (trial){.kernel = kernel,
                   .s = s,
                   .count = s->input_count + s->output_count,
                   .seed = seed,
                   .variant = variant,
                   .units = units};
}

static bool run_trial(trial *t, const char *layout_name) {
    placement *p = t->kernel->placements;
    machine own = p->machine;
    pretend_units(t->kernel, t->units);
    bool launched = launch(t);
    p->machine = own;
    if (launched)
        predict(t);
    const char *what =
        formatted("%s, %u units, %s", layout_name, t->units,
                  t->variant < VARIANT_COUNT ? variant_name(t->variant) : "jit_launch");
    for (size_t i = 0; launched && i < t->count; i++)
        buffer_check(t->views[i].in, t->views[i].dtype, what);
    while (t->buffer_count)
        buffer_free(&t->buffers[--t->buffer_count]);
    return launched;
}

static void check_random_layouts(jit_kernel *kernel) {
    // A slow device takes fewer rounds, which may miss a variant.
    size_t rounds = size_cap(ROUNDS * 1000) / 1000 + 10;
    for (variant_id variant = 0; variant <= VARIANT_COUNT; variant++) {
        // With many units every job is small. With one, a table's only block takes many passes.
        const unsigned units[] = {100, 1, 0};
        size_t plans = variant == VARIANT_TABLE ? 2 : 3; // a table needs a unit
        int launched = 0;
        for (uint64_t seed = 0; seed < rounds; seed++)
            for (size_t i = 0; i < plans; i++) {
                trial t = trial_of(kernel, seed, variant, units[i]);
                t.as_gpu = seed % 2;
                choose_operands(&t);
                launched += run_trial(&t, formatted("seed %ju", (uintmax_t)seed));
            }
        bool possible =
            variant == VARIANT_COUNT || (has_variant(kernel, variant) &&
                                         (variant != VARIANT_TILE || kernel->program->input_count));
        cr_assert(launched || !possible || rounds < ROUNDS, "no layout reached variant %d",
                  variant);
    }
}

// A tile's sides, and the strided variant's runs, follow from the shorter axis, and from how large
// the job is for the device.
static void check_narrow_transposes(jit_kernel *kernel, variant_id variant) {
    enum { LONG_AXIS = 259, LONGEST_SIDE = 70, FULL_SIZE = LONG_AXIS * LONGEST_SIDE };
    unsigned step = size_cap(FULL_SIZE) < FULL_SIZE ? 7 : 1;
    for (unsigned side = 2; side <= LONGEST_SIDE; side += step) {
        unsigned filled = howmany(side * LONG_AXIS, LANES_PER_UNIT);
        const unsigned units[] = {0, filled / 5, filled, 100};
        for (size_t i = 0; i < 2 * COUNT_OF(units); i++) {
            unsigned a = i % 2 ? side : LONG_AXIS, b = i % 2 ? LONG_AXIS : side;
            trial t = trial_of(kernel, side, variant, units[i / 2]);
            t.as_gpu = true;
            choose_transposed(&t, a, b);
            cr_assert(run_trial(&t, formatted("%u by %u", a, b)));
        }
    }
}

static void check_kernel(const char *definition) {
    jit_kernel *kernel = jit_define(definition);
    assert_made(kernel);
    check_random_layouts(kernel);
    if (!kernel->program->input_count)
        return;
    check_narrow_transposes(kernel, VARIANT_TILE);
    check_narrow_transposes(kernel, VARIANT_STRIDED);
}

Test(layouts, f16_activation) {
    check_kernel("f(x: f16) -> f16 { x*sigmoid(1.7*x) }");
}

Test(layouts, long_maths_with_a_scalar) {
    check_kernel(
        "f(x: bf16; s: f32) -> bf16 { t = sigmoid(x); pow(t, s)*sin(t) + log1p(t)*cos(t) }");
}

Test(layouts, bytes) {
    check_kernel("f(x: f8e4m3) -> f8e4m3 { tanh(x)*100 }");
}

Test(layouts, byte_to_word) {
    check_kernel("f(x: i8; s: i32) -> i32 { x*x*s - x }");
}

Test(layouts, mixed_types_and_two_outputs) {
    check_kernel("f(a: f32, b: bf16, c: u8; s: f32) -> (f32, f16) { (a*s + b, b - c) }");
}

Test(layouts, more_inputs_than_a_tile_holds) {
    check_kernel("f(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u16) -> u64 {"
                 "  a + 3*b + 5*c + 7*d + 11*e + 13*f + g }");
}

Test(layouts, no_input) {
    check_kernel("f(; s: f64) -> f64 { s/7 }");
}

// As a pack from a release with other tuning would be.
Test(layouts, stored_code_is_launched_by_its_own_geometry) {
    const char *definition = "f(a: f32, b: i16; s: f32) -> (f32, u8) { (a*s + b, b) }";
    jit_context *earlier = jit_context_create(NULL);
    device_visit visit;
    assert_ok(context_enter(earlier, &visit));
    target *t = (target *)&visit.device->target;
    const target_family *own = t->family;
    tuning tuned = *own->tuning;
    target_family family = *own;
    tuned.block_lanes = 2 * own->tuning->block_lanes;
    tuned.vector_bytes = 8;
    tuned.tile.passes = 1;
    family.tuning = &tuned;
    t->family = &family;
    assert_ok(jit_prepare(jit_define_in(earlier, definition)));
    t->family = own;
    device_leave(&visit);
    jit_context_destroy(earlier);

    check_kernel(definition);
    cr_assert(jit_count(NULL, JIT_COMPILES) == 0);
}
