// What the direct path asks PyTorch, to learn whether a call may take it. Any of these may raise an
// exception.
#pragma once

#include "errors.h"

#include "device/cpu_threads.h"

typedef enum {
    TORCH_NOTHING,
    TORCH_RECORD,   // autograd must record the call
    TORCH_DISPATCH, // it must go through the registered operator
} torch_need;

typedef struct torch_api torch_api;

bool torch_init(void);
// From a hipjit._arrays.Dispatcher, which must outlive it.
const torch_api *torch_api_of(PyObject *dispatcher);
// Whether a mode, a tracer or a transform may want to see this thread's calls.
bool torch_is_watched(const torch_api *api);
torch_need torch_need_of(const torch_api *api, PyObject *tensor);
// Fails unless the tensor's values lie where DLPack, which checks nothing, has said. It is an
// ArgumentError if they are gone, when PyTorch's own ops would crash on the tensor.
bool torch_check_memory(const torch_api *api, PyObject *tensor, const jit_tensor *exported);
// From its first element to just past its last.
size_t torch_bytes_spanned(const jit_tensor *t);
// PyTorch's threads, if they can be borrowed, or else NULL.
thread_lender torch_threads(const torch_api *api);

// False after an exception too.
bool torch_is_current_gpu(const torch_api *api, int ordinal);
// It is contiguous. On a GPU, it is made on the current one.
PyObject *torch_empty(const torch_api *api, const jit_tensor *wanted, bool on_gpu);

// Tells autograd of a launch. Takes the reference to `done`, which may be NULL.
PyObject *torch_record(const torch_api *api, PyObject *done, PyObject *inputs);
PyObject *torch_dispatch(const torch_api *api, PyObject *identity, PyObject *inputs,
                         PyObject *keywords);
