// Scratch memory on HIP. A captured launch gets memory that its graph owns, and no node that
// allocates: HIP maps such a node's memory at each replay, makes the host wait to unmap it, and
// crashes or faults if either fails.
#pragma once

#include "device/device.h"

jit_status hip_scratch_bind(void *library);
jit_status hip_scratch_borrow(const device *d, size_t bytes, void *stream, void **memory);
void hip_scratch_give_back(const device *d, void *memory, void *stream);
