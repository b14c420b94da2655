// hipjit._core: what its files share.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "base/error.h"

// Raises the exception that stands for the library's last error, and returns NULL.
PyObject *raise_last_error(void);

// Takes the reference to the value, which is NULL after an exception.
static inline bool take_truth(PyObject *value) {
    Py_XDECREF(value);
    return value == Py_True;
}

PyObject *kernel_type_create(void);
