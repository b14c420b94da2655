#include "plan/axes.h"

#include <string.h>

void axes_set_steps(const walk *w, int32_t *steps, unsigned axis, int64_t scale) {
    for (unsigned i = 0; i < w->l->operands; i++)
        steps[i] = (int32_t)((uint64_t)w->l->stride[axis][i] * (uint64_t)scale * w->l->size[i]);
}

unsigned axes_add(walk *w, unsigned axis, int64_t extent, int64_t scale) {
    unsigned d = w->shape.rank++;
    unsigned shift = extent > 1 ? 32 - (unsigned)__builtin_clz((unsigned)extent - 1) : 0;
    uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)extent;
    axis_divisor divisor = {(unsigned)extent, (unsigned)((excess << 32) / (uint64_t)extent + 1),
                            shift};
    int32_t *record = w->axes + d * (DIVISOR_WORDS + w->l->operands);
    memcpy(record, &divisor, sizeof divisor);
    axes_set_steps(w, record + DIVISOR_WORDS, axis, scale);
    w->shape.items *= (unsigned)extent;
    return d;
}

bool axes_are_aligned(const walk *w, unsigned operand, unsigned axis) {
    uint64_t bits = (uintptr_t)w->l->data[operand] >> __builtin_ctz(w->l->size[operand]);
    for (unsigned d = 0; d < w->l->rank; d++)
        bits |= d == axis ? 0 : (uint64_t)w->l->stride[d][operand];
    return (bits & (w->width - 1)) == 0;
}
