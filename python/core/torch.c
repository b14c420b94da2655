#include "torch.h"

#include "base/common.h"

#include <pthread.h>
#include <string.h>

// The fields of hipjit._arrays.Dispatcher.
enum {
    WRAPS,
    PARALLEL_FOR,
    RECORDING,
    RECORD,
    DISPATCH,
    EMPTY_ON_CPU,
    EMPTY_ON_GPU,
    CURRENT_GPU,
    DTYPES,
    IS_NEG,
    STORAGE_OFFSET,
    UNTYPED_STORAGE,
    NBYTES,
    WATCHERS,
    FIELDS
};
enum { MAX_WATCHERS = 8 };

struct torch_api {
    PyObject *fields[FIELDS], *watchers[MAX_WATCHERS + 1];
    thread_lender threads;
};

static PyObject *requires_grad;
static bool has_forked;

static void note_fork(void) {
    has_forked = true;
}

bool torch_init(void) {
    if (pthread_atfork(NULL, NULL, note_fork) != 0)
        return PyErr_NoMemory(), false;
    return (requires_grad = PyUnicode_InternFromString("requires_grad")) != NULL;
}

const torch_api *torch_api_of(PyObject *dispatcher) {
    torch_api *api = PyMem_Calloc(1, sizeof *api);
    if (!api)
        return PyErr_NoMemory(), NULL;
    for (int i = 0; i < FIELDS; i++)
        api->fields[i] = PyTuple_GetItem(dispatcher, i);
    for (int i = 0; i < MIN(PyTuple_Size(api->fields[WATCHERS]), MAX_WATCHERS); i++)
        api->watchers[i] = PyTuple_GetItem(api->fields[WATCHERS], i);
    *(void **)&api->threads = PyLong_AsVoidPtr(api->fields[PARALLEL_FOR]);
    return api;
}

// GNU's OpenMP would wait for ever for the threads that the parent had.
thread_lender torch_threads(const torch_api *api) {
    return has_forked ? NULL : api->threads;
}

bool torch_is_watched(const torch_api *api) {
    for (PyObject *const *watcher = api->watchers; *watcher; watcher++) {
        PyObject *answer = PyObject_CallNoArgs(*watcher);
        if (!answer || take_truth(answer))
            return true;
    }
    return false;
}

torch_need torch_need_of(const torch_api *api, PyObject *tensor) {
    if (api->fields[WRAPS] == Py_True)
        return TORCH_DISPATCH;
    bool recorded = take_truth(PyObject_GetAttr(tensor, requires_grad)) &&
                    take_truth(PyObject_CallNoArgs(api->fields[RECORDING]));
    return recorded ? TORCH_RECORD : TORCH_NOTHING;
}

static PyObject *ask(PyObject *object, PyObject *method) {
    return object ? PyObject_CallFunctionObjArgs(method, object, NULL) : NULL;
}

// It is negative after an exception.
static int64_t ask_size(PyObject *object, PyObject *method) {
    PyObject *answer = ask(object, method);
    int64_t size = answer ? PyLong_AsLongLong(answer) : -1;
    Py_XDECREF(answer);
    return size;
}

bool torch_is_current_gpu(const torch_api *api, int ordinal) {
    PyObject *answer = PyObject_CallNoArgs(api->fields[CURRENT_GPU]);
    bool is_current = answer && PyLong_AsLong(answer) == ordinal;
    Py_XDECREF(answer);
    return is_current;
}

// In elements, from the first to just past the last. PyTorch has no negative strides.
static int64_t span_of(const jit_tensor *t) {
    int64_t span = 1;
    for (int axis = 0; axis < t->rank; axis++) {
        if (t->shape[axis] == 0)
            return 0;
        span = t->strides ? span + (t->shape[axis] - 1) * t->strides[axis] : span * t->shape[axis];
    }
    return span;
}

size_t torch_bytes_spanned(const jit_tensor *t) {
    return (size_t)span_of(t) * jit_dtype_size(t->dtype);
}

bool torch_check_memory(const torch_api *api, PyObject *tensor, const jit_tensor *exported) {
    if (take_truth(ask(tensor, api->fields[IS_NEG])))
        PyErr_SetString(PyExc_ValueError,
                        "the tensor is a lazily negated view; pass its resolve_neg()");
    int64_t offset = PyErr_Occurred() ? -1 : ask_size(tensor, api->fields[STORAGE_OFFSET]);
    PyObject *storage = offset < 0 ? NULL : ask(tensor, api->fields[UNTYPED_STORAGE]);
    int64_t bytes = ask_size(storage, api->fields[NBYTES]);
    Py_XDECREF(storage);
    if (bytes < 0)
        return false;
    int64_t size = (int64_t)jit_dtype_size(exported->dtype), span = span_of(exported);
    if (span && (offset + span) * size > bytes)
        return succeeded(fail(JIT_ERROR_ARGUMENT, "the tensor's storage was freed or shrunk"));
    // A view of a storage with no memory is exported as a null pointer plus its offset.
    if (span && (!exported->data || (intptr_t)exported->data == offset * size))
        return REFUSE(PyExc_ValueError, "the tensor is lazy or a wrapper, and has no memory");
    return true;
}

// The arguments that make an empty tensor. Programs ask for the same few again and again.
typedef struct {
    PyObject *tuple;
    jit_dtype dtype;
    int rank;
    int64_t shape[JIT_MAX_RANK];
} empty_arguments;

static PyObject *arguments_for(const torch_api *api, const jit_tensor *wanted) {
    int64_t steps[JIT_MAX_RANK], step = 1;
    for (int axis = wanted->rank - 1; axis >= 0; axis--) {
        steps[axis] = step;
        (void)__builtin_mul_overflow(step, wanted->shape[axis] ?: 1, &step); // PyTorch refuses it
    }
    return Py_BuildValue("NNO", tuple_of(wanted->shape, wanted->rank),
                         tuple_of(steps, wanted->rank),
                         PyTuple_GetItem(api->fields[DTYPES], wanted->dtype - JIT_F16));
}

PyObject *torch_empty(const torch_api *api, const jit_tensor *wanted, bool on_gpu) {
    static empty_arguments recent[16];
    uint64_t hash = wanted->dtype;
    for (int axis = 0; axis < wanted->rank; axis++)
        hash = (hash + (uint64_t)wanted->shape[axis]) * 0x9e3779b97f4a7c15U;
    empty_arguments *known = &recent[(hash >> 60 ^ hash) % COUNT_OF(recent)];
    size_t size = (size_t)wanted->rank * sizeof *wanted->shape;
    PyObject *arguments = Py_XNewRef(known->tuple);
    if (!arguments || known->dtype != wanted->dtype || known->rank != wanted->rank ||
        memcmp(known->shape, wanted->shape, size) != 0) {
        Py_XDECREF(arguments);
        if (!(arguments = arguments_for(api, wanted)))
            return NULL;
        Py_XDECREF(known->tuple);
        known->tuple = Py_NewRef(arguments);
        known->dtype = wanted->dtype;
        known->rank = wanted->rank;
        memcpy(known->shape, wanted->shape, size);
    }
    PyObject *tensor =
        PyObject_Call(api->fields[on_gpu ? EMPTY_ON_GPU : EMPTY_ON_CPU], arguments, NULL);
    Py_DECREF(arguments);
    return tensor;
}

PyObject *torch_record(const torch_api *api, PyObject *done, PyObject *inputs) {
    Py_ssize_t count = PyTuple_Size(inputs);
    PyObject *args = done ? PyTuple_New(count + 1) : NULL;
    for (Py_ssize_t i = 0; args && i <= count; i++)
        PyTuple_SetItem(args, i, Py_NewRef(i ? PyTuple_GetItem(inputs, i - 1) : done));
    PyObject *result = args ? PyObject_CallObject(api->fields[RECORD], args) : NULL;
    Py_XDECREF(args);
    Py_XDECREF(done);
    return result;
}

PyObject *torch_dispatch(const torch_api *api, PyObject *identity, PyObject *inputs,
                         PyObject *keywords) {
    return PyObject_CallFunction(api->fields[DISPATCH], "OON", identity, inputs,
                                 keywords ? Py_NewRef(keywords) : PyDict_New());
}
