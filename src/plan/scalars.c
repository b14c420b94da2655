#include "plan/scalars.h"

#include <math.h>
#include <string.h>

jit_scalar jit_real(double value) {
    return (jit_scalar){.value.real = value, .kind = JIT_REAL};
}

jit_scalar jit_signed(int64_t value) {
    return (jit_scalar){.value.integer = value, .kind = JIT_SIGNED};
}

jit_scalar jit_unsigned(uint64_t value) {
    return (jit_scalar){.value.natural = value, .kind = JIT_UNSIGNED};
}

#define VALUE_AS(type, s)                                                                          \
    ((s).kind == JIT_REAL     ? (type)(s).value.real                                               \
     : (s).kind == JIT_SIGNED ? (type)(s).value.integer                                            \
                              : (type)(s).value.natural)

double scalar_as_real(jit_scalar s) {
    return VALUE_AS(double, s);
}

static uint64_t real_bits(jit_scalar s, jit_dtype type) {
    union {
        float value;
        uint32_t bits;
    } single = {VALUE_AS(float, s)};
    return type == JIT_F32 ? single.bits : jit_real(scalar_as_real(s)).value.natural;
}

bool scalar_as_integer(jit_scalar s, jit_dtype type, uint64_t *bits) {
    if (s.kind == JIT_REAL) {
        double real = s.value.real;
        if (!(real >= -0x1p63 && real < 0x1p64) || real != trunc(real))
            return false;
        s = real < 0 ? jit_signed((int64_t)real) : jit_unsigned((uint64_t)real);
    }
    *bits = s.value.natural;
    if (s.kind == JIT_SIGNED && s.value.integer < 0)
        return types[type].kind == KIND_SIGNED && ~*bits <= type_max(type);
    return *bits <= type_max(type);
}

jit_status scalars_pack(const program *p, const jit_scalar *given, size_t count, uint64_t *words) {
    if (count > p->scalar_count)
        return fail(JIT_ERROR_ARGUMENT, "%s takes %zu scalar%s, not %zu", p->name, p->scalar_count,
                    p->scalar_count == 1 ? "" : "s", count);
    for (size_t i = 0; i < p->scalar_count; i++) {
        const jit_parameter *wanted = &p->scalars[i];
        if (i >= count || !given)
            return fail(JIT_ERROR_ARGUMENT, "the scalar '%s' is missing; jit_launch takes scalars",
                        wanted->name);
        if ((unsigned)given[i].kind > JIT_UNSIGNED)
            return fail(JIT_ERROR_ARGUMENT, "the scalar '%s' is of no known kind", wanted->name);
        if (type_is_float(wanted->dtype))
            words[i] = real_bits(given[i], wanted->dtype);
        else if (!scalar_as_integer(given[i], wanted->dtype, &words[i]))
            return fail(JIT_ERROR_ARGUMENT,
                        "the scalar '%s' is %s, which cannot hold the value given", wanted->name,
                        types[wanted->dtype].name);
    }
    return JIT_OK;
}
