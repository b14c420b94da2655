// What the package asks about a kernel.
#pragma once

#include "kernel.h"

// kernel._describe(input_types)
PyObject *kernel_describe(PyObject *self, PyObject *names);
// kernel._check_shapes(input_types, shapes)
PyObject *kernel_check_shapes(PyObject *self, PyObject *args);
