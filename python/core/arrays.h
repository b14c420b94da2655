// Python arrays as jit_tensors, through DLPack. A function that fails has raised an exception.
#pragma once

#include "module.h"

#include "base/target.h"
#include "plan/layout.h"

// The fields of hipjit._arrays.Kind, which says how one library's arrays are handled.
typedef enum {
    KIND_EXCHANGE,
    KIND_EXPORT,
    KIND_IS_NEGATED,
    KIND_EMPTY_LIKE,
    KIND_EMPTY,
    KIND_STREAM,
    KIND_ADDRESS,
    KIND_WRITTEN,
    KIND_RECORDING,
    KIND_DIFFERENTIATE,
} kind_field;

typedef struct {
    backend_kind backend;
    int ordinal;
} array_device;

typedef struct {
    PyObject *array, *capsule; // owned: they keep the tensor's memory alive
    PyObject *kind;
    array_device device;
    bool read_only;
    // Copies: a borrowed tensor's own last only until Python next runs, on any thread.
    int64_t shape[MAX_GIVEN_RANK], strides[MAX_GIVEN_RANK];
} array_view;

bool arrays_init(void);
// Borrowed, and never freed.
PyObject *array_kind(PyObject *array);
bool array_view_open(PyObject *array, array_view *view, jit_tensor *tensor);
// The same for an array from the kind's empty_like, which can be quicker.
bool array_view_open_like(PyObject *array, const array_view *like, const jit_tensor *like_tensor,
                          array_view *view, jit_tensor *tensor);
void array_view_close(array_view *view);

// The context that runs kernels on a device.
jit_context *array_device_context(array_device device);

// NULL where the kind has None.
static inline PyObject *kind_get(PyObject *kind, kind_field field) {
    PyObject *value = PyTuple_GetItem(kind, field);
    return value == Py_None ? NULL : value;
}
