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

// Its strides, if it has any, must leave no gap. On a GPU, it is made on the current one.
PyObject *torch_empty(PyObject *dispatcher, const jit_tensor *wanted, bool on_gpu);

// Tells autograd of a launch. Takes the reference to `done`, which may be NULL.
PyObject *torch_record(PyObject *dispatcher, PyObject *done, PyObject *inputs);
PyObject *torch_dispatch(PyObject *dispatcher, PyObject *identity, PyObject *inputs,
                         PyObject *keywords);
