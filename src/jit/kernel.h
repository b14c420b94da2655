// Kernels, interned by their text and by their meaning.
#pragma once

#include "jit/context.h"

typedef enum {
    DERIVED_BACKWARD,
    DERIVED_FROM_OUTPUT,
    DERIVED_WITH_VALUE,
    DERIVED_COUNT
} derived_kind;

struct jit_kernel {
    jit_context *context;
    slice text; // the first spelling that was asked for
    jit_dtype dtype;
    program *program;
    jit_signature signature;
    _Atomic(struct placement *) placements;
    _Atomic(jit_kernel *) derived[DERIVED_COUNT];
    jit_kernel *next;
};

// Parses, records and interns, but loads nothing. The type is JIT_NO_DTYPE for a definition.
jit_status kernel_intern(jit_context *c, slice text, jit_dtype dtype, jit_kernel **kernel);
// The error for a call that was given NULL, most likely by one that failed just before.
jit_status kernel_missing(void);
void kernels_free(jit_context *c);

static inline code_request kernel_request(const jit_kernel *k, variant_id variant,
                                          const target *t) {
    return (code_request){
        .text = k->text, .dtype = k->dtype, .program = k->program, .variant = variant, .target = t};
}

static inline remote_kernel kernel_for_daemon(const jit_kernel *k) {
    return (remote_kernel){k->text, k->dtype, k->program};
}
