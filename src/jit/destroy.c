// jit_context_destroy, which undoes what every other file here has added to a context.
#include "jit/load.h"

void jit_context_destroy(jit_context *c) {
    if (!c)
        return;
    unload_all(c);
    kernels_free(c);
    context_free(c);
}
