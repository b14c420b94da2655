// Kernels to the source of one module. The same arguments always give the same text.
#pragma once

#include "base/source_needs.h"
#include "base/text.h"
#include "templates/variant.h"

// Each one's function is named by variant_entry(). `needs` may be NULL.
jit_status emit_module(const kernel_variant *kernels, size_t count, const target *t, text *source,
                       source_needs *needs);

// A hash of everything in this build that decides the text.
const char *emit_generator_hash(void);
