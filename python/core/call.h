// Calling a kernel.
#pragma once

#include "kernel.h"

// kernel(*inputs, out=None, **scalars)
PyObject *kernel_call(PyObject *self, PyObject *args, PyObject *keywords);
// kernel._launch(scalars, inputs, outputs=None), on the arrays' memory, whatever PyTorch's modes
// are.
PyObject *kernel_launch(PyObject *self, PyObject *args);
