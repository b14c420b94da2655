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

// Both parse, if need be, but compile nothing.
// The kernel for these inputs, of which only the types are read. With none, an expression takes the
// type of `tensors[0]`.
jit_kernel *python_kernel_for(python_kernel *self, array_device device, const jit_tensor *tensors,
                              size_t input_count);
// The same for the types that a tuple names. Given None, types that are open stay so.
jit_kernel *python_kernel_for_types(python_kernel *self, PyObject *names, array_device device);

// The type's slots and methods, which _core.pyi describes.
PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *keywords);
void kernel_dealloc(PyObject *self);
PyObject *kernel_bind(PyObject *object, PyObject *args);
PyObject *kernel_prepare(PyObject *self, PyObject *args);
PyObject *kernel_prepare_saving(PyObject *self, PyObject *args);
// _core.type_of(array)
PyObject *array_type_name(PyObject *module, PyObject *array);
