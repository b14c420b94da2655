// _core.Kernel, but for calling it.
#pragma once

#include "arrays.h"

typedef struct {
    jit_kernel *kernel;
    array_device device;
    jit_dtype dtype;
} resolved_kernel;

// It is only text: the kernel proper is looked up for each call's device and element type.
typedef struct {
    PyObject ob_base;
    PyObject *identity; // (text, bare, dtype), from which it can be made again
    jit_dtype dtype;    // of a bare expression; JIT_NO_DTYPE to take it from the last input
    bool bare;
    resolved_kernel last;
} python_kernel;

// Parses, if need be, but compiles nothing.
jit_kernel *python_kernel_resolve(python_kernel *self, array_device device, jit_dtype of_input);
bool check_input_count(const jit_signature *s, size_t count);

// The type's slots and methods, which _core.pyi describes.
PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *keywords);
void kernel_dealloc(PyObject *self);
PyObject *kernel_describe(PyObject *self, PyObject *names);
PyObject *kernel_bind(PyObject *object, PyObject *args);
PyObject *kernel_prepare(PyObject *self, PyObject *like);
