#pragma once

#include "arrays.h"

// It is only text: the kernel proper is looked up for each call's device and element type.
typedef struct {
    PyObject ob_base;
    PyObject *text;
    jit_dtype dtype; // of a bare expression; JIT_NO_DTYPE to take it from the last input
    bool bare;
} python_kernel;

// Parses, if need be, but compiles nothing.
jit_kernel *python_kernel_resolve(const python_kernel *self, array_device device,
                                  jit_dtype of_input);
PyObject *python_kernel_call(PyObject *self, PyObject *args, PyObject *keywords);
