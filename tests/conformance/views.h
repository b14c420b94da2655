// Strided views of guarded buffers, with a copy on the host to work out what a launch must leave.
#pragma once

#include "base/common.h"
#include "hipjit.h"

enum { VIEW_RANK = 6, GUARD_BYTES = 256 };

typedef struct {
    unsigned char *host, *device;
    size_t bytes;
} buffer;

typedef struct {
    buffer *in;
    size_t offset; // in bytes, of the element at index (0, ..., 0)
    jit_dtype dtype;
    int rank;
    int64_t shape[VIEW_RANK], strides[VIEW_RANK];
} view;

// Random bytes, with a guard on each side of `bytes`, on the host and the device.
buffer buffer_create(size_t bytes, uint64_t *seed);
// Checks that the device holds what the host does. In floats of `dtype`, any NaN is as good as
// another.
void buffer_check(const buffer *b, jit_dtype dtype, const char *what);
void buffer_free(buffer *b);

// Chooses strides and an offset for a view whose type and shape are set, with room between its
// elements for `twins` like it. Returns the bytes that they need.
size_t view_scatter(view *v, int twins, uint64_t *seed);
jit_tensor view_tensor(const view *v);
// On the host: element number `index` of a broadcast to `shape`, counting with the last axis
// fastest.
unsigned char *view_element(const view *v, const view *shape, int64_t index);
int64_t view_count(const view *v);
