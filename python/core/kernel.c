#include "kernel.h"

#include "jit/kernel.h"
#include "scalars.h"

static const array_device host = {BACKEND_CPU, 0};

jit_kernel *python_kernel_resolve(python_kernel *self, array_device device, jit_dtype of_input) {
    jit_dtype dtype = self->bare && !self->dtype ? of_input : self->dtype;
    if (self->last.kernel && self->last.dtype == dtype && same_device(self->last.device, device))
        return self->last.kernel;
    Py_ssize_t size = 0;
    const char *spelling = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(self->identity, 0), &size);
    jit_context *context = spelling ? array_device_context(device) : NULL;
    jit_kernel *k = NULL;
    if (!context || !succeeded(kernel_intern(context, (slice){spelling, (size_t)size}, dtype, &k)))
        return NULL;
    self->last = (resolved_kernel){k, device, dtype};
    return k;
}

bool check_input_count(const jit_signature *s, size_t count) {
    return count == s->input_count ||
           REFUSE(PyExc_TypeError, "the kernel takes %zu input%s, not %zu", s->input_count,
                  s->input_count == 1 ? "" : "s", count);
}

// Until an array gives it a type, an expression is sound if it is so for floats or for integers.
static jit_kernel *resolve_somehow(python_kernel *self) {
    jit_kernel *k = python_kernel_resolve(self, host, JIT_F32);
    if (k)
        return k;
    PyErr_Clear();
    if ((k = python_kernel_resolve(self, host, JIT_I32)))
        return k;
    PyErr_Clear();
    return python_kernel_resolve(self, host, JIT_F32);
}

PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"text", "bare", "dtype", NULL};
    PyObject *text = NULL;
    int bare = 0;
    const char *name = NULL;
    jit_dtype dtype = JIT_NO_DTYPE;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "Up|z", names, &text, &bare, &name) ||
        (name && !succeeded(type_require(name, &dtype))))
        return NULL;
    python_kernel *self = (python_kernel *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->identity = Py_BuildValue("OOz", text, bare ? Py_True : Py_False, jit_dtype_name(dtype));
    self->dtype = dtype;
    self->bare = bare;
    if (!self->identity || !resolve_somehow(self))
        Py_CLEAR(self);
    return (PyObject *)self;
}

void kernel_dealloc(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((python_kernel *)self)->identity);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

// The kernel for inputs of the types that a tuple names, or given None for any that suit it.
static jit_kernel *resolve_for_types(python_kernel *self, PyObject *names) {
    if (names == Py_None)
        return resolve_somehow(self);
    Py_ssize_t count = PyTuple_Size(names);
    const char *name =
        count > 0 ? PyUnicode_AsUTF8AndSize(PyTuple_GetItem(names, count - 1), NULL) : NULL;
    jit_dtype last = JIT_NO_DTYPE;
    if (PyErr_Occurred() || (name && !succeeded(type_require(name, &last))))
        return NULL;
    jit_kernel *k = name ? python_kernel_resolve(self, host, last) : resolve_somehow(self);
    return k && check_input_count(jit_signature_of(k), (size_t)count) ? k : NULL;
}

static PyObject *describe_parameters(const jit_parameter *list, size_t count) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++)
        tuple_fill(&tuple, i, Py_BuildValue("ss", list[i].name, jit_dtype_name(list[i].dtype)));
    return tuple;
}

PyObject *kernel_describe(PyObject *self, PyObject *names) {
    const jit_kernel *k = resolve_for_types((python_kernel *)self, names);
    const jit_signature *s = jit_signature_of(k);
    return s ? Py_BuildValue("(sNNN)s", s->name, describe_parameters(s->inputs, s->input_count),
                             describe_parameters(s->outputs, s->output_count),
                             describe_parameters(s->scalars, s->scalar_count),
                             k->program->canonical)
             : NULL;
}

PyObject *kernel_bind(PyObject *object, PyObject *args) {
    python_kernel *self = (python_kernel *)object;
    PyObject *names = NULL, *keywords = NULL, *values[JIT_MAX_SCALARS];
    if (!PyArg_ParseTuple(args, "OO!", &names, &PyDict_Type, &keywords))
        return NULL;
    const jit_signature *s = jit_signature_of(resolve_for_types(self, names));
    if (!s || !scalars_bind(s, self->bare, keywords, values))
        return NULL;
    PyObject *tuple = PyTuple_New((Py_ssize_t)s->scalar_count);
    for (size_t i = 0; tuple && i < s->scalar_count; i++)
        tuple_fill(&tuple, i, Py_NewRef(values[i]));
    return tuple;
}

PyObject *kernel_prepare(PyObject *self, PyObject *like) {
    array_view view;
    jit_tensor tensor;
    jit_kernel *k = array_view_open(like, &view, &tensor)
                        ? python_kernel_resolve((python_kernel *)self, view.device, tensor.dtype)
                        : NULL;
    array_view_close(&view);
    if (!k)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    jit_status status = jit_prepare(k);
    PyEval_RestoreThread(thread);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}
