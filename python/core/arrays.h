// Python arrays as jit_tensors, through DLPack. A function that fails has raised an exception.
#pragma once

#include "kinds.h"

#include "base/target.h"
#include "plan/layout.h"

typedef struct {
    backend_kind backend;
    int ordinal;
} array_device;

static const array_device host_device = {BACKEND_CPU, 0};

typedef struct {
    PyObject *array, *capsule; // owned: they keep the tensor's memory alive
    const array_kind *kind;
    array_device device;
    bool read_only;
    // Copies: a borrowed tensor's own last only until Python next runs, on any thread.
    int64_t shape[JIT_MAX_RANK], strides[JIT_MAX_RANK];
} array_view;

// The view must be closed even if this fails.
bool array_view_open(PyObject *array, array_view *view, jit_tensor *tensor);
// Opens a new array of the library and device of `beside`. If `alike`, `wanted` is that view's own
// tensor, whose layout is kept; if not, it has no strides. This view must be closed likewise.
bool array_view_make(const array_view *beside, const jit_tensor *wanted, bool alike,
                     array_view *view, jit_tensor *tensor);
void array_view_close(array_view *view);

// The current stream of the arrays' library, on the one device that they must all be on.
bool array_views_stream(const array_view *views, size_t count, void **stream);
// Tells the array's library that a kernel has stored to it.
bool array_view_written(const array_view *view);

static inline bool same_device(array_device a, array_device b) {
    return a.backend == b.backend && a.ordinal == b.ordinal;
}

// The context that runs kernels on a device.
jit_context *array_device_context(array_device device);
