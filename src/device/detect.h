// Which device a setting means.
#pragma once

#include "device/device.h"

typedef struct {
    backend_kind backend;
    int ordinal; // negative: whichever is current on the calling thread
} device_choice;

// "hip[:N]", "cuda[:N]" or "cpu". It checks the form alone.
jit_status device_choice_parse(const char *setting, device_choice *choice);

// The first kind that is present. A GPU that is there but cannot be used is an error, not a reason
// to use the CPU. `root` goes before /dev and /sys, and is "" for this machine.
jit_status device_detect(const char *root, device_choice *choice);
