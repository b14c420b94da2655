#include "base/files.h"
#include "device/detect.h"
#include "support/sandbox.h"

#include <stdlib.h>

// Whatever GPUs this machine has are hidden, so those of the made-up machine are unusable.
static void enter(void) {
    sandbox_enter();
    setenv("HIP_VISIBLE_DEVICES", "-1", 1);
    setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
}

TestSuite(detect, .init = enter, .fini = sandbox_leave);

static void add_card(const char *address, const char *vendor, const char *class) {
    const char *folder = formatted("root/sys/bus/pci/devices/%s", address);
    assert_ok(folder_create(sandbox_path(folder)));
    sandbox_write(formatted("%s/vendor", folder), slice_of(vendor));
    sandbox_write(formatted("%s/class", folder), slice_of(class));
}

Test(detect, a_machine_with_no_gpu_uses_the_cpu) {
    add_card("0000:03:00.0", "0x1a03\n", "0x030000\n"); // a server's management display
    add_card("0000:04:00.1", "0x1002\n", "0x040300\n"); // an AMD audio function
    device_choice choice;
    assert_ok(device_detect(sandbox_path("root"), &choice));
    cr_assert(choice.backend == BACKEND_CPU);
}

Test(detect, an_unusable_gpu_is_an_error_and_not_the_cpu) {
    add_card("0000:05:00.0", "0x1002\n", "0x120000\n");
    device_choice choice;
    assert_fails(device_detect(sandbox_path("root"), &choice), JIT_ERROR_DEVICE,
                 "an AMD GPU is present but cannot be used");
    assert_contains(jit_last_error(), "HIPJIT_DEVICE=cpu");
    add_card("0000:06:00.0", "0x10de\n", "0x030200\n");
    assert_fails(device_detect(sandbox_path("root"), &choice), JIT_ERROR_DEVICE,
                 "an NVIDIA GPU is present");
}

Test(detect, device_names) {
    device_choice choice;
    assert_ok(device_choice_parse(" HIP:12 ", &choice));
    cr_assert(choice.backend == BACKEND_HIP && choice.ordinal == 12);
    assert_ok(device_choice_parse("cuda", &choice));
    cr_assert(choice.backend == BACKEND_CUDA && choice.ordinal < 0);
    const char *bad[] = {"gpu", "hip:", "hip:-1", "hip1", "hip:1x", "cpu:0", "cuda:99999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(device_choice_parse(bad[i], &choice), JIT_ERROR_ARGUMENT, "unknown device");
}
