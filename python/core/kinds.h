// How each library's arrays are handled: a hipjit._arrays.Kind, as C reads it on every call.
#pragma once

#include "dlpack.h"
#include "torch.h"

// The fields of hipjit._arrays.Kind.
typedef enum {
    KIND_EXCHANGE,
    KIND_EXPORT,
    KIND_EMPTY_LIKE,
    KIND_EMPTY,
    KIND_STREAM,
    KIND_ADDRESS,
    KIND_WRITTEN,
    KIND_DISPATCHER,
    KIND_FIELDS
} kind_field;

typedef struct {
    PyObject *given;               // several types may share it; None for what is not an array
    PyObject *fields[KIND_FIELDS]; // NULL in place of None
    int (*export_borrowed)(void *array, dl_tensor *out); // NULL if the library has no quick way
    const torch_api *torch;                              // NULL unless it is PyTorch's
} array_kind;

// _core.set_kind_finder(function)
PyObject *kinds_set_finder(PyObject *module, PyObject *finder);
// It is never freed, since another thread may be using it. NULL after an exception.
const array_kind *kind_of(PyObject *value);
