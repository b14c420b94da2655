// A generated module ends with its contents: for each variant in it, the entry's name, the geometry
// and the versions that it was built with. Loaders ignore what follows a code object.
#pragma once

#include "base/text.h"
#include "templates/variant.h"

enum {
    // How a module and its contents are laid out. Stored modules are filed under this number.
    MODULE_FORMAT = 4,
    // Raise this when a wrong result is fixed, so that no stored code goes on giving it.
    RESULTS_VERSION = 1,
};

// Appends the contents to the compiled code of these kernels.
void contents_append(const kernel_variant *kernels, size_t count, text *code);

typedef struct {
    entry_name entry;
    geometry geometry;
} stored_variant;

// Fails with JIT_ERROR_NOT_CACHED, and the reason, unless the module has code for this variant that
// this release may run.
jit_status contents_find(slice code, const program *p, const variant_source *source,
                         stored_variant *found);
