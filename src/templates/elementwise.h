// The source of the variants whose maths takes one element at a time.
#pragma once

#include "templates/variant.h"

// The `write` of their descriptors.
jit_status elementwise_write(struct module_writer *m, const kernel_variant *k);
