// The source of the variants for kernels with levels. Each is the `write` of one descriptor.
#pragma once

#include "templates/variant.h"

// Each team has one chunk of whole, aligned vectors, which stays in its registers.
jit_status sweep_write_held(struct module_writer *m, const kernel_variant *k);
// Teams loop over chunks of whole, aligned vectors.
jit_status sweep_write_looped(struct module_writer *m, const kernel_variant *k);
// The same, for any length, alignment and strides.
jit_status sweep_write_ragged(struct module_writer *m, const kernel_variant *k);
