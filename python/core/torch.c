#include "torch.h"

// The fields of hipjit._arrays.Dispatcher.
enum { WRAPS, WATCHERS, RECORDING, RECORD, DISPATCH, EMPTY_ON_CPU, EMPTY_ON_GPU, DTYPES };

#define NAMES(X)                                                                                   \
    X(requires_grad)                                                                               \
    X(is_neg)                                                                                      \
    X(storage_offset)                                                                              \
    X(untyped_storage)                                                                             \
    X(nbytes)

static struct {
#define FIELD(name) PyObject *name;
    NAMES(FIELD)
} names;

bool torch_init(void) {
#define INTERN(name) names.name = PyUnicode_InternFromString(#name);
    NAMES(INTERN)
    return !PyErr_Occurred();
}

bool torch_is_watched(PyObject *dispatcher) {
    PyObject *watchers = PyTuple_GetItem(dispatcher, WATCHERS);
    for (Py_ssize_t i = 0, count = PyTuple_Size(watchers); i < count; i++) {
        PyObject *answer = PyObject_CallNoArgs(PyTuple_GetItem(watchers, i));
        if (!answer || take_truth(answer))
            return true;
    }
    return false;
}

torch_need torch_need_of(PyObject *dispatcher, PyObject *tensor) {
    if (PyTuple_GetItem(dispatcher, WRAPS) == Py_True)
        return TORCH_DISPATCH;
    bool recorded = take_truth(PyObject_GetAttr(tensor, names.requires_grad)) &&
                    take_truth(PyObject_CallNoArgs(PyTuple_GetItem(dispatcher, RECORDING)));
    return recorded ? TORCH_RECORD : TORCH_NOTHING;
}

static PyObject *ask(PyObject *object, PyObject *method) {
    return object ? PyObject_CallMethodObjArgs(object, method, NULL) : NULL;
}

// It is negative after an exception.
static int64_t ask_size(PyObject *object, PyObject *method) {
    PyObject *answer = ask(object, method);
    int64_t size = answer ? PyLong_AsLongLong(answer) : -1;
    Py_XDECREF(answer);
    return size;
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

bool torch_check_memory(PyObject *tensor, const jit_tensor *exported) {
    if (take_truth(ask(tensor, names.is_neg)))
        PyErr_SetString(PyExc_ValueError,
                        "the tensor is a lazily negated view; pass its resolve_neg()");
    int64_t offset = PyErr_Occurred() ? -1 : ask_size(tensor, names.storage_offset);
    PyObject *storage = offset < 0 ? NULL : ask(tensor, names.untyped_storage);
    int64_t bytes = ask_size(storage, names.nbytes);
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

PyObject *torch_empty(PyObject *dispatcher, const jit_tensor *wanted, bool on_gpu) {
    int64_t steps[JIT_MAX_RANK], step = 1;
    for (int axis = wanted->rank - 1; axis >= 0; axis--) {
        steps[axis] = step;
        (void)__builtin_mul_overflow(step, wanted->shape[axis] ?: 1, &step); // PyTorch refuses it
    }
    PyObject *shape = tuple_of(wanted->shape, wanted->rank);
    PyObject *strides = shape ? tuple_of(wanted->strides ?: steps, wanted->rank) : NULL;
    PyObject *dtype = PyTuple_GetItem(PyTuple_GetItem(dispatcher, DTYPES), wanted->dtype - JIT_F16);
    PyObject *empty = PyTuple_GetItem(dispatcher, on_gpu ? EMPTY_ON_GPU : EMPTY_ON_CPU);
    PyObject *tensor =
        strides ? PyObject_CallFunctionObjArgs(empty, shape, strides, dtype, NULL) : NULL;
    Py_XDECREF(strides);
    Py_XDECREF(shape);
    return tensor;
}

PyObject *torch_record(PyObject *dispatcher, PyObject *done, PyObject *inputs) {
    Py_ssize_t count = PyTuple_Size(inputs);
    PyObject *args = done ? PyTuple_New(count + 1) : NULL;
    for (Py_ssize_t i = 0; args && i <= count; i++)
        PyTuple_SetItem(args, i, Py_NewRef(i ? PyTuple_GetItem(inputs, i - 1) : done));
    PyObject *result = args ? PyObject_CallObject(PyTuple_GetItem(dispatcher, RECORD), args) : NULL;
    Py_XDECREF(args);
    Py_XDECREF(done);
    return result;
}

PyObject *torch_dispatch(PyObject *dispatcher, PyObject *identity, PyObject *inputs,
                         PyObject *keywords) {
    return PyObject_CallFunction(PyTuple_GetItem(dispatcher, DISPATCH), "OON", identity, inputs,
                                 keywords ? Py_NewRef(keywords) : PyDict_New());
}
