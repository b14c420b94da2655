// What the direct path asks PyTorch, to learn whether a call may take it. A `dispatcher` is a
// hipjit._arrays.Dispatcher. Any of these may raise an exception.
#pragma once

#include "errors.h"

typedef enum {
    TORCH_NOTHING,
    TORCH_RECORD,   // autograd must record the call
    TORCH_DISPATCH, // it must go through the registered operator
} torch_need;

bool torch_init(void);
// Whether a mode, a tracer or a transform may want to see this thread's calls.
bool torch_is_watched(PyObject *dispatcher);
torch_need torch_need_of(PyObject *dispatcher, PyObject *tensor);
// Fails unless the tensor's values lie where DLPack, which checks nothing, has said. It is an
// ArgumentError if they are gone, when PyTorch's own ops would crash on the tensor.
bool torch_check_memory(PyObject *tensor, const jit_tensor *exported);

// With the exported strides, which must be given and leave no gap, and on a GPU on the current one.
PyObject *torch_empty_like(PyObject *dispatcher, PyObject *like, const jit_tensor *exported,
                           bool on_gpu);

// Takes the reference to the scalars, which may be NULL.
PyObject *torch_record(PyObject *dispatcher, PyObject *kernel, PyObject *scalars, PyObject *inputs);
PyObject *torch_dispatch(PyObject *dispatcher, PyObject *identity, PyObject *inputs,
                         PyObject *keywords);
