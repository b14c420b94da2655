// kernel(*inputs, out=None, **scalars)
#include "kernel.h"

#include "plan/layout.h"

#include <string.h>

typedef struct {
    array_view views[JIT_MAX_TENSORS]; // the inputs, then the outputs
    jit_tensor tensors[JIT_MAX_TENSORS];
    size_t count;
    PyObject *out; // borrowed; NULL if the outputs are to be made
    jit_scalar scalars[JIT_MAX_SCALARS];
} call;

static bool add_operand(call *c, PyObject *array) {
    if (c->count == JIT_MAX_TENSORS)
        return PyErr_Format(PyExc_TypeError, "a kernel takes at most %d arrays", JIT_MAX_TENSORS);
    size_t at = c->count++;
    return array_view_open(array, &c->views[at], &c->tensors[at]);
}

static bool same_device(array_device a, array_device b) {
    return a.backend == b.backend && a.ordinal == b.ordinal;
}

static bool add_given_outputs(call *c) {
    bool several = PyTuple_Check(c->out) || PyList_Check(c->out);
    for (Py_ssize_t i = 0; i < (several ? PySequence_Size(c->out) : 1); i++) {
        PyObject *array = several ? PySequence_GetItem(c->out, i) : Py_NewRef(c->out);
        bool added = array && add_operand(c, array);
        Py_XDECREF(array);
        if (!added)
            return false;
        if (c->views[c->count - 1].read_only)
            return PyErr_Format(PyExc_ValueError, "out is read-only");
    }
    return true;
}

// Like an input where one has the right shape and type: that is quicker, and keeps its layout.
static bool add_output_like_input(call *c, size_t inputs, const jit_tensor *wanted) {
    for (size_t i = 0; i < inputs; i++) {
        const jit_tensor *t = &c->tensors[i];
        if (t->dtype != wanted->dtype || t->rank != wanted->rank ||
            c->views[i].kind != c->views[0].kind ||
            (t->rank && memcmp(t->shape, wanted->shape, (size_t)t->rank * sizeof *t->shape) != 0))
            continue;
        PyObject *array = PyObject_CallFunctionObjArgs(kind_get(c->views[i].kind, KIND_EMPTY_LIKE),
                                                       c->views[i].array, NULL);
        if (!array)
            return false;
        size_t at = c->count++;
        bool added = array_view_open_like(array, &c->views[i], t, &c->views[at], &c->tensors[at]);
        Py_DECREF(array);
        // CuPy's is made on the current device, which need not be the input's.
        if (!added || same_device(c->views[at].device, c->views[i].device))
            return added;
        array_view_close(&c->views[--c->count]);
        break;
    }
    return false;
}

static bool add_new_output(call *c, size_t inputs, const jit_tensor *wanted) {
    if (add_output_like_input(c, inputs, wanted))
        return true;
    PyObject *shape = PyErr_Occurred() ? NULL : PyTuple_New(wanted->rank);
    for (int axis = 0; shape && axis < wanted->rank; axis++)
        PyTuple_SetItem(shape, axis, PyLong_FromLongLong(wanted->shape[axis]));
    PyObject *array =
        shape ? PyObject_CallFunction(kind_get(c->views[0].kind, KIND_EMPTY), "ONs",
                                      c->views[0].array, shape, jit_dtype_name(wanted->dtype))
              : NULL;
    bool added = array && add_operand(c, array);
    Py_XDECREF(array);
    return added;
}

static bool add_new_outputs(call *c, const jit_signature *s) {
    int64_t shape[MAX_GIVEN_RANK];
    jit_tensor wanted = {.shape = shape};
    if (layout_broadcast(c->tensors, s->input_count, &wanted.rank, shape) != JIT_OK)
        return raise_last_error();
    for (size_t i = 0; i < s->output_count; i++) {
        wanted.dtype = s->outputs[i].dtype;
        if (!add_new_output(c, s->input_count, &wanted))
            return false;
    }
    return true;
}

static bool read_scalar(PyObject *value, jit_scalar *scalar) {
    int overflow = 0;
    if (PyIndex_Check(value)) {
        *scalar = jit_signed(PyLong_AsLongLongAndOverflow(value, &overflow));
        PyObject *integer = overflow > 0 ? PyNumber_Index(value) : NULL;
        if (integer)
            *scalar = jit_unsigned(PyLong_AsUnsignedLongLong(integer));
        Py_XDECREF(integer);
        if (overflow >= 0 && !PyErr_Occurred())
            return true;
        PyErr_Clear(); // too large for 64 bits, or an array of floats: either may still be a float
    }
    *scalar = jit_real(PyFloat_AsDouble(value));
    return !PyErr_Occurred();
}

static bool is_keyword_of(PyObject *key, const char *name, bool bare) {
    return PyUnicode_CompareWithASCIIString(key, name) == 0 ||
           (bare && strcmp(name, "alpha") == 0 && is_keyword_of(key, "scalar", false));
}

static bool read_scalars(call *c, const jit_signature *s, bool bare, PyObject *keywords) {
    uint64_t given = 0;
    PyObject *key = NULL, *value = NULL;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &key, &value);) {
        if (PyUnicode_CompareWithASCIIString(key, "out") == 0)
            continue;
        size_t i = 0;
        while (i < s->scalar_count && !is_keyword_of(key, s->scalars[i].name, bare))
            i++;
        if (i == s->scalar_count)
            return PyErr_Format(PyExc_TypeError, "the kernel has no scalar named %R", key);
        if (!read_scalar(value, &c->scalars[i]))
            return false;
        given |= (uint64_t)1 << i;
    }
    for (size_t i = 0; i < s->scalar_count; i++)
        if (!(given >> i & 1))
            return PyErr_Format(PyExc_TypeError, "the scalar '%s' is missing: pass %s=...",
                                s->scalars[i].name, s->scalars[i].name);
    return true;
}

static bool current_stream(const call *c, void **stream) {
    const array_view *first = &c->views[0];
    for (size_t i = 1; i < c->count; i++) {
        if (!same_device(c->views[i].device, first->device))
            return PyErr_Format(PyExc_ValueError, "the arrays are on different devices");
        if (first->device.backend != BACKEND_CPU &&
            kind_get(c->views[i].kind, KIND_STREAM) != kind_get(first->kind, KIND_STREAM))
            return PyErr_Format(PyExc_TypeError,
                                "the arrays are of different libraries, whose streams "
                                "differ; convert them with from_dlpack");
    }
    PyObject *ask =
        first->device.backend == BACKEND_CPU ? NULL : kind_get(first->kind, KIND_STREAM);
    PyObject *ordinal = ask ? PyLong_FromLong(first->device.ordinal) : NULL;
    PyObject *handle = ordinal ? PyObject_CallFunctionObjArgs(ask, ordinal, NULL) : NULL;
    Py_XDECREF(ordinal);
    *stream = handle ? PyLong_AsVoidPtr(handle) : NULL;
    Py_XDECREF(handle);
    return !PyErr_Occurred();
}

static PyObject *results(const call *c, size_t inputs) {
    for (size_t i = inputs; c->out && i < c->count; i++) {
        PyObject *written = kind_get(c->views[i].kind, KIND_WRITTEN);
        PyObject *done =
            written ? PyObject_CallFunctionObjArgs(written, c->views[i].array, NULL) : NULL;
        if (written && !done)
            return NULL;
        Py_XDECREF(done);
    }
    if (c->count == inputs + 1)
        return Py_NewRef(c->views[inputs].array);
    PyObject *tuple = PyTuple_New((Py_ssize_t)(c->count - inputs));
    for (size_t i = inputs; tuple && i < c->count; i++)
        PyTuple_SetItem(tuple, (Py_ssize_t)(i - inputs), Py_NewRef(c->views[i].array));
    return tuple;
}

static PyObject *launch(call *c, const python_kernel *self, size_t inputs, PyObject *keywords) {
    jit_kernel *k =
        python_kernel_resolve(self, c->views[0].device, c->tensors[inputs ? inputs - 1 : 0].dtype);
    if (!k)
        return NULL;
    const jit_signature *s = jit_signature_of(k);
    if (inputs != s->input_count)
        return PyErr_Format(PyExc_TypeError, "the kernel takes %zu input%s, not %zu",
                            s->input_count, s->input_count == 1 ? "" : "s", inputs);
    jit_call request = {.inputs = c->tensors,
                        .input_count = inputs,
                        .outputs = c->tensors + inputs,
                        .scalars = c->scalars,
                        .scalar_count = s->scalar_count};
    if (!read_scalars(c, s, self->bare, keywords) || (!c->out && !add_new_outputs(c, s)) ||
        !current_stream(c, &request.stream))
        return NULL;
    request.output_count = c->count - inputs;
    PyThreadState *thread = PyEval_SaveThread();
    jit_status status = jit_launch(k, &request);
    PyEval_RestoreThread(thread);
    return status ? raise_last_error() : results(c, inputs);
}

// The kind of an operand whose library is recording it for autograd, if there is one.
static PyObject *recording_kind(const call *c) {
    static PyObject *name;
    name = name ? name : PyUnicode_InternFromString("requires_grad");
    for (size_t i = 0; name && i < c->count && !PyErr_Occurred(); i++) {
        PyObject *recording = kind_get(c->views[i].kind, KIND_RECORDING);
        if (recording && take_truth(PyObject_GetAttr(c->views[i].array, name)) &&
            take_truth(PyObject_CallNoArgs(recording)))
            return c->views[i].kind;
    }
    return NULL;
}

static PyObject *dispatch(call *c, PyObject *self, PyObject *args, PyObject *keywords) {
    size_t inputs = (size_t)PyTuple_Size(args);
    for (size_t i = 0; i < inputs; i++)
        if (!add_operand(c, PyTuple_GetItem(args, (Py_ssize_t)i)))
            return NULL;
    if (c->out && !add_given_outputs(c))
        return NULL;
    if (c->count == 0)
        return PyErr_Format(PyExc_TypeError,
                            "the kernel needs its inputs or, if it has none, out=");
    PyObject *kind = recording_kind(c);
    if (kind)
        return PyObject_CallFunctionObjArgs(kind_get(kind, KIND_DIFFERENTIATE), self, args,
                                            keywords ? keywords : Py_None, NULL);
    return PyErr_Occurred() ? NULL : launch(c, (python_kernel *)self, inputs, keywords);
}

PyObject *python_kernel_call(PyObject *self, PyObject *args, PyObject *keywords) {
    call c; // too large to clear on every call
    c.count = 0;
    c.out = keywords ? PyDict_GetItemString(keywords, "out") : NULL;
    c.out = c.out == Py_None ? NULL : c.out;
    PyObject *result = dispatch(&c, self, args, keywords);
    while (c.count)
        array_view_close(&c.views[--c.count]);
    return result;
}
