// Kernels, interned by their text and by their meaning.
#pragma once

#include "jit/context.h"

typedef enum {
    DERIVED_BACKWARD,
    DERIVED_FROM_OUTPUT,
    DERIVED_WITH_VALUE,
    DERIVED_WITH_SAVED,
    DERIVED_COUNT
} derived_kind;

typedef struct gradient_link {
    jit_kernel *kernel;
    struct gradient_link *next;
} gradient_link;

struct jit_kernel {
    jit_context *context;
    slice text; // the first spelling that was asked for
    jit_dtype dtype;
    program *program;
    jit_signature signature;
    _Atomic(struct placement *) placements;
    _Atomic(jit_kernel *) derived[DERIVED_COUNT];
    _Atomic(gradient_link *) gradients;     // every kernel that has been derived from it
    _Atomic(struct closed_kernel *) closed; // if its types are open: see open_types.h
    jit_kernel *next;
};

static inline bool kernel_is_open(const jit_kernel *k) {
    return k->program->open_inputs && !k->dtype;
}

// Parses, records and interns, but loads nothing. The type is that of a bare expression, or of all
// of a definition's open types, or else JIT_NO_DTYPE.
jit_status kernel_intern(jit_context *c, slice text, jit_dtype dtype, jit_kernel **kernel);
jit_status kernel_note_gradient(jit_kernel *k, jit_kernel *derived);
// The value_and_saved of a kernel whose types are settled, or else the kernel itself if that would
// save nothing. It loads nothing.
jit_kernel *kernel_with_saved(jit_kernel *k);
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
