// Python arrays as jit_tensors, through DLPack. A function that fails has raised an exception.
#pragma once

#include "errors.h"

#include "base/target.h"
#include "plan/layout.h"

// The fields of hipjit._arrays.Kind, which says how one library's arrays are handled.
typedef enum {
    KIND_EXCHANGE,
    KIND_EXPORT,
    KIND_EMPTY_LIKE,
    KIND_EMPTY,
    KIND_STREAM,
    KIND_ADDRESS,
    KIND_WRITTEN,
    KIND_DISPATCHER,
} kind_field;

typedef struct {
    backend_kind backend;
    int ordinal;
} array_device;

static const array_device host_device = {BACKEND_CPU, 0};

typedef struct {
    PyObject *array, *capsule; // owned: they keep the tensor's memory alive
    PyObject *kind;
    array_device device;
    bool read_only;
    // Copies: a borrowed tensor's own last only until Python next runs, on any thread.
    int64_t shape[JIT_MAX_RANK], strides[JIT_MAX_RANK];
} array_view;

// _core.set_kind_finder(function)
PyObject *arrays_set_kind_finder(PyObject *module, PyObject *finder);
// Borrowed, and never freed. It is None for what is not an array.
PyObject *array_kind(PyObject *array);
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

// NULL where the kind has None.
static inline PyObject *kind_get(PyObject *kind, kind_field field) {
    PyObject *value = PyTuple_GetItem(kind, field);
    return value == Py_None ? NULL : value;
}

// NULL unless array_kind() gave PyTorch's.
static inline PyObject *kind_dispatcher(PyObject *kind) {
    return kind && kind != Py_None ? kind_get(kind, KIND_DISPATCHER) : NULL;
}
