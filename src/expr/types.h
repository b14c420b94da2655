// Element types, and how they combine.
#pragma once

#include "base/error.h"
#include "hipjit.h"

// After users' types comes one for a block of the random generator's words.
enum { TYPE_COUNT = JIT_U4 + 1 };
#define TYPE_WORDS ((jit_dtype)TYPE_COUNT)

typedef enum { KIND_FLOAT = 1, KIND_BOOL, KIND_SIGNED, KIND_UNSIGNED } type_kind;

typedef struct {
    const char *name;
    const char *aliases; // comma-separated
    unsigned size, bits; // the size of a type that lies two to a byte is that byte's
    type_kind kind;
    jit_dtype compute; // what arithmetic on it uses: i32, u32, i64, u64, f32 or f64
} type_info;

extern const type_info types[TYPE_COUNT + 1];

// Letter case does not matter. JIT_NO_DTYPE if there is none.
jit_dtype type_named(slice name);
// The same, where an unknown name is an error that lists the types.
jit_status type_require(const char *name, jit_dtype *type);
// "f16, bf16, ...", for messages.
const char *type_names(void);
// C's usual arithmetic conversions, on compute types.
jit_dtype type_common(jit_dtype a, jit_dtype b);
// The largest value of an integer type.
uint64_t type_max(jit_dtype type);

static inline bool type_is_valid(jit_dtype type) {
    return type > JIT_NO_DTYPE && (int)type < TYPE_COUNT;
}

static inline bool type_is_paired(jit_dtype type) {
    return types[type].bits == 4;
}

static inline bool type_is_float(jit_dtype type) {
    return types[type].kind == KIND_FLOAT;
}
