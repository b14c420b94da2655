#include "plan/variants.h"

#include <strings.h>

#define DECLARE(id, name) extern const variant name##_variant;
VARIANTS(DECLARE)

#define ADDRESS(id, name) &name##_variant,
const variant *const variants[VARIANT_COUNT] = {VARIANTS(ADDRESS)};

jit_status variant_named(slice name, variant_id *id) {
    for (*id = 0; *id < VARIANT_COUNT; ++*id)
        if (strncasecmp(name.data, variant_name(*id), name.size) == 0 &&
            !variant_name(*id)[name.size])
            return JIT_OK;
#define LISTED(id, name) ", " #name
    return fail(JIT_ERROR_ARGUMENT, "unknown variant '%.*s'; the variants are %s", SLICE_ARGS(name),
                &VARIANTS(LISTED)[2]);
}

jit_status variant_describe(const program *p, const target *t, variant_id id, kernel_variant *k) {
    *k = (kernel_variant){p, &variants[id]->source};
    error_set(JIT_OK, "%s", "");
    if (variants[id]->measure(p, t, &k->geometry))
        return JIT_OK;
    TRY(jit_last_status()); // the kernel is past a limit
    return fail(JIT_ERROR_ARGUMENT, "on %s, the %s variant needs %s", t->name, variant_name(id),
                variants[id]->needs);
}

jit_status variant_emit(const program *p, const target *t, variant_id id, text *source,
                        source_needs *needs) {
    kernel_variant k;
    TRY(variant_describe(p, t, id, &k));
    return emit_module(&k, 1, t, source, needs);
}

bool variant_is_wanted(const program *p, const target *t, variant_id id, geometry *g) {
    geometry own;
    g = g ? g : &own;
    *g = (geometry){0};
    return variants[id]->measure(p, t, g) &&
           (!variant_is_optional(id) || variants[id]->can_pay(p, t->family->tuning, g));
}

variant_id variant_usual(const program *p, const target *t) {
    if (!program_has_levels(p))
        return VARIANT_DENSE;
    return t->family->tuning->sweep.widest_team > 1 ? VARIANT_HELD : VARIANT_LOOPED;
}
