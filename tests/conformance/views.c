#include "conformance/views.h"

#include "cli/elements.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

buffer buffer_create(size_t bytes, uint64_t *seed) {
    buffer b = {.bytes = roundup(bytes + 2 * GUARD_BYTES, sizeof(uint64_t))};
    b.host = malloc(b.bytes);
    b.device = jit_alloc(b.bytes);
    assert_made(b.device);
    for (size_t at = 0; at < b.bytes; at += sizeof(uint64_t))
        memcpy(b.host + at, &(uint64_t){random_next(seed)}, sizeof(uint64_t));
    assert_ok(jit_copy(b.device, b.host, b.bytes));
    return b;
}

void buffer_check(const buffer *b, jit_dtype dtype, const char *what) {
    unsigned char *actual = malloc(b->bytes);
    assert_ok(jit_copy(actual, b->device, b->bytes));
    size_t size = types[dtype].size, at = 0;
    for (; at < b->bytes; at += size)
        if (memcmp(actual + at, b->host + at, size) != 0 &&
            !(type_is_float(dtype) && isnan(element_real((char *)actual + at, dtype)) &&
              isnan(element_real((char *)b->host + at, dtype))))
            break;
    free(actual);
    cr_assert(at == b->bytes, "%s: byte %zd of %zu is wrong", what, at - GUARD_BYTES,
              b->bytes - 2 * GUARD_BYTES);
}

void buffer_free(buffer *b) {
    assert_ok(jit_free(b->device));
    free(b->host);
}

static bool one_in(uint64_t *seed, int odds) {
    return random_between(seed, 1, odds) == 1;
}

size_t view_scatter(view *v, int twins, uint64_t *seed) {
    int order[VIEW_RANK] = {0};
    for (int i = 0; i < v->rank; i++)
        order[i] = v->rank - 1 - i;
    bool permuted = one_in(seed, 2), rough = one_in(seed, 2);
    for (int i = v->rank - 1; permuted && i > 0; i--) {
        int j = (int)random_between(seed, 0, i), swapped = order[i];
        order[i] = order[j];
        order[j] = swapped;
    }
    int64_t stride = 1, first = rough ? random_between(seed, 0, 17) : 0, lead = first;
    for (int i = 0; i < v->rank; i++) {
        int axis = order[i];
        stride *= rough && one_in(seed, 6) ? random_between(seed, 2, 3) : 1;
        bool reversed = rough && one_in(seed, 8);
        v->strides[axis] = reversed ? -stride : stride;
        first += reversed ? stride * (v->shape[axis] - 1) : 0;
        stride *= v->shape[axis] * (i == 0 ? twins : 1) +
                  (rough && one_in(seed, 3) ? random_between(seed, 1, 9) : 0);
    }
    v->offset = GUARD_BYTES + (size_t)first * types[v->dtype].size;
    return (size_t)(lead + stride * (v->rank ? 1 : twins)) * types[v->dtype].size;
}

jit_tensor view_tensor(const view *v) {
    return (jit_tensor){v->in->device + v->offset, v->dtype, v->rank, v->shape, v->strides};
}

unsigned char *view_element(const view *v, const view *shape, int64_t index) {
    int64_t offset = 0;
    for (int back = 1; back <= v->rank; back++) {
        int64_t extent = shape->shape[shape->rank - back];
        offset += index % extent % v->shape[v->rank - back] * v->strides[v->rank - back];
        index /= extent;
    }
    return v->in->host + v->offset + offset * types[v->dtype].size;
}

int64_t view_count(const view *v) {
    int64_t count = 1;
    for (int axis = 0; axis < v->rank; axis++)
        count *= v->shape[axis];
    return count;
}
