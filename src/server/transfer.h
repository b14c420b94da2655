// A launch on host memory, for a device that cannot reach it.
#pragma once

#include "jit/kernel.h"

// Copies the inputs to the kernel's device, and the outputs back. It returns when all is done.
jit_status transfer_launch(jit_kernel *k, const jit_call *call);
