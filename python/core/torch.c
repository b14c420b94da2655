#include "torch.h"

// The fields of hipjit._arrays.Dispatcher.
enum { WRAPS, WATCHERS, RECORDING, RECORD, DISPATCH, EMPTY_ON_CPU, EMPTY_ON_GPU };

#define NAMES(X)                                                                                   \
    X(requires_grad)                                                                               \
    X(dtype)                                                                                       \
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

static PyObject *tuple_of(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++)
        tuple_fill(&tuple, (size_t)i, PyLong_FromLongLong(numbers[i]));
    return tuple;
}

PyObject *torch_empty_like(PyObject *dispatcher, PyObject *like, const jit_tensor *exported,
                           bool on_gpu) {
    PyObject *shape = tuple_of(exported->shape, exported->rank);
    PyObject *strides = shape ? tuple_of(exported->strides, exported->rank) : NULL;
    PyObject *dtype = strides ? PyObject_GetAttr(like, names.dtype) : NULL;
    PyObject *empty = PyTuple_GetItem(dispatcher, on_gpu ? EMPTY_ON_GPU : EMPTY_ON_CPU);
    PyObject *tensor =
        dtype ? PyObject_CallFunctionObjArgs(empty, shape, strides, dtype, NULL) : NULL;
    Py_XDECREF(dtype);
    Py_XDECREF(strides);
    Py_XDECREF(shape);
    return tensor;
}

PyObject *torch_record(PyObject *dispatcher, PyObject *kernel, PyObject *scalars,
                       PyObject *inputs) {
    PyObject *head = scalars ? PyTuple_Pack(2, kernel, scalars) : NULL;
    PyObject *args = head ? PySequence_Concat(head, inputs) : NULL;
    PyObject *result = args ? PyObject_CallObject(PyTuple_GetItem(dispatcher, RECORD), args) : NULL;
    Py_XDECREF(args);
    Py_XDECREF(head);
    Py_XDECREF(scalars);
    return result;
}

PyObject *torch_dispatch(PyObject *dispatcher, PyObject *identity, PyObject *inputs,
                         PyObject *keywords) {
    return PyObject_CallFunction(PyTuple_GetItem(dispatcher, DISPATCH), "OON", identity, inputs,
                                 keywords ? Py_NewRef(keywords) : PyDict_New());
}
