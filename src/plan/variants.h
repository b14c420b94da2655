// The list of variants, and the choice among them.
#pragma once

#include "plan/variant.h"
#include "templates/emit.h"

// X(id, name), where a file of variants/ defines <name>_variant. A job takes the first that pays.
#define VARIANTS(X)                                                                                \
    X(TABLE, table)                                                                                \
    X(DENSE, dense)                                                                                \
    X(ROWS, rows)                                                                                  \
    X(TILE, tile)                                                                                  \
    X(STRIDED, strided)                                                                            \
    X(CROSSED, crossed)                                                                            \
    X(HELD, held)                                                                                  \
    X(LOOPED, looped)                                                                              \
    X(SKEWED_HELD, skewed_held)                                                                    \
    X(SKEWED, skewed)                                                                              \
    X(RAGGED, ragged)

typedef enum {
#define ID(id, name) VARIANT_##id,
    VARIANTS(ID)
#undef ID
        VARIANT_COUNT
} variant_id;

extern const variant *const variants[VARIANT_COUNT];

static inline const char *variant_name(variant_id id) {
    return variants[id]->source.name;
}

jit_status variant_named(slice name, variant_id *id);

// The kernel's variant as new code would have it. Fails if the kernel has no such variant.
jit_status variant_describe(const program *p, const target *t, variant_id id, kernel_variant *k);
// Appends the source of a module with that variant alone. `needs` may be NULL.
jit_status variant_emit(const program *p, const target *t, variant_id id, text *source,
                        source_needs *needs);
// Whether launches may use this variant. If so, and `g` is not NULL, it gets the geometry.
bool variant_is_wanted(const program *p, const target *t, variant_id id, geometry *g);
// The one for contiguous operands of a usual size, which is loaded first.
variant_id variant_usual(const program *p, const target *t);

static inline bool variant_allows(variant_id id, const job *j) {
    return !variants[id]->allows || variants[id]->allows(j);
}

static inline bool variant_suits(variant_id id, const job *j) {
    return variant_allows(id, j) && (!variants[id]->pays || variants[id]->pays(j));
}

static inline bool variant_is_optional(variant_id id) {
    return variants[id]->can_pay != NULL;
}
