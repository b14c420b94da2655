// Where the CUDA back end differs from HIP's, over a double of the driver.
#include "device/device.h"
#include "device/double/cuda_double.h"
#include "support/sandbox.h"

#include <dlfcn.h>

static cuda_double *cuda;

static void load_double(void) {
    void *library = dlopen(build_path("tests/double/libcuda.so.1"), RTLD_NOW);
    cr_assert(library, "%s", dlerror());
    cuda = dlsym(library, "state");
}

TestSuite(cuda, .init = load_double);

static const device *visited(int ordinal) {
    device_visit visit;
    assert_ok(cuda_backend.enter(ordinal, &visit));
    cr_assert(cuda->current->id && cuda->current->device == visit.device->ordinal);
    device_leave(&visit);
    return visit.device;
}

Test(cuda, a_primary_context_is_retained_once_and_the_callers_is_put_back) {
    cr_assert_str_eq(visited(1)->target.name, "sm_86");
    cr_assert(cuda->current == NULL);
    cr_assert_str_eq(visited(-1)->target.name, "sm_80");
    for (int i = 0; i < 3; i++)
        cr_assert(visited(1)->ordinal == 1 && cuda->current == &cuda->primary[0]);
    cr_assert(cuda->primary[0].retained == 1 && cuda->primary[1].retained == 1);
}

Test(cuda, the_callers_own_context_is_used) {
    double_context own = {.device = 1, .id = ++cuda->last_id};
    cuda->current = &own;
    cr_assert(visited(-1) == visited(1) && cuda->current == &own);
    cr_assert(cuda->primary[1].retained == 0);
}

Test(cuda, a_context_at_the_address_of_a_destroyed_one_is_another_device) {
    double_context own = {.id = ++cuda->last_id};
    cuda->current = &own;
    const device *first = visited(-1);
    void *stale = NULL, *fresh = NULL;
    assert_ok(cuda_backend.load(first, slice_of("code"), &stale));
    own.id = ++cuda->last_id;
    const device *second = visited(-1);
    cr_assert(second != first);
    assert_ok(cuda_backend.load(second, slice_of("code"), &fresh));
    cuda_backend.unload(first, stale);
    cuda_backend.unload(second, fresh);
    cr_assert(cuda->modules == 1);
}

Test(cuda, a_primary_context_is_revived_after_a_reset) {
    const device *before = visited(-1);
    cuda->primary[0].id = 0;
    cr_assert(visited(-1) != before);
}

Test(cuda, the_limit_on_shared_memory_is_raised_when_needed_and_never_lowered) {
    const device *d = visited(-1);
    void *module = NULL, *function = NULL;
    assert_ok(cuda_backend.load(d, slice_of("code"), &module));
    cuda->shared_limit = 28 << 10; // beside static arrays of 20 KiB
    const int asked[] = {0, 40 << 10, 100 << 10, 60 << 10},
              limit[] = {28 << 10, 40 << 10, 100 << 10, 100 << 10};
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        assert_ok(cuda_backend.function(d, module, "k", asked[i], &function));
        cr_assert_eq(cuda->shared_limit, limit[i]);
    }
}

Test(cuda, kernels_start_early_only_from_hopper_on_and_only_if_graphs_can_hold_that) {
    const device *d = visited(-1);
    device hopper = *d, ampere = *d;
    assert_ok(target_parse(slice_of("sm_90"), &hopper.target));
    assert_ok(target_parse(slice_of("sm_89"), &ampere.target));
    cuda->driver_version = 12030;
    cr_assert(!cuda_backend.can_start_early(&ampere));
    cr_assert(cuda_backend.can_start_early(&hopper));
    cuda->driver_version = 12020;
    cr_assert(!cuda_backend.can_start_early(&hopper));

    assert_ok(cuda_backend.launch(d, &(device_launch){.starts_early = false}));
    cr_assert_eq(cuda->overlapped, 0);
    assert_ok(cuda_backend.launch(d, &(device_launch){.starts_early = true}));
    cr_assert_eq(cuda->overlapped, 1);
}
