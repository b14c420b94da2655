// hipjit.Kernel, but for calling it.
#include "kernel.h"

#include "jit/kernel.h"

static const array_device host = {BACKEND_CPU, 0};

jit_kernel *python_kernel_resolve(const python_kernel *self, array_device device,
                                  jit_dtype of_input) {
    Py_ssize_t size = 0;
    const char *spelling = PyUnicode_AsUTF8AndSize(self->text, &size);
    jit_context *context = spelling ? array_device_context(device) : NULL;
    if (!context)
        return NULL;
    jit_kernel *k = NULL;
    jit_dtype dtype = self->bare && !self->dtype ? of_input : self->dtype;
    if (kernel_intern(context, (slice){spelling, (size_t)size}, dtype, &k) != JIT_OK)
        raise_last_error();
    return k;
}

// Until an array gives it a type, an expression is sound if it is so for floats or for integers.
static jit_kernel *resolve_somehow(const python_kernel *self) {
    jit_kernel *k = python_kernel_resolve(self, host, JIT_F32);
    if (k)
        return k;
    PyErr_Clear();
    if ((k = python_kernel_resolve(self, host, JIT_I32)))
        return k;
    PyErr_Clear();
    return python_kernel_resolve(self, host, JIT_F32);
}

// Takes the reference to `text`, which may be NULL.
static PyObject *create(PyTypeObject *type, PyObject *text, jit_dtype dtype, bool bare) {
    python_kernel *self = text ? (python_kernel *)PyType_GenericAlloc(type, 0) : NULL;
    if (!self) {
        Py_XDECREF(text);
        return NULL;
    }
    self->text = text;
    self->dtype = dtype;
    self->bare = bare;
    if (!resolve_somehow(self))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"text", "bare", "dtype", NULL};
    PyObject *text = NULL;
    int bare = 0;
    const char *dtype = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "Up|z", names, &text, &bare, &dtype))
        return NULL;
    jit_dtype named = JIT_NO_DTYPE;
    if (dtype && type_require(dtype, &named) != JIT_OK)
        return raise_last_error();
    return create(type, Py_NewRef(text), named, bare);
}

static void kernel_dealloc(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((python_kernel *)self)->text);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *kernel_repr(PyObject *self) {
    return PyUnicode_FromFormat("<hipjit.Kernel %R>", ((python_kernel *)self)->text);
}

static PyObject *kernel_reduce(PyObject *object, PyObject *unused) {
    (void)unused;
    const python_kernel *self = (python_kernel *)object;
    return Py_BuildValue("O(Oiz)", Py_TYPE(object), self->text, (int)self->bare,
                         jit_dtype_name(self->dtype));
}

static PyObject *derive(PyObject *object, void *word) {
    const python_kernel *self = (python_kernel *)object;
    return create(Py_TYPE(object), PyUnicode_FromFormat("%s %U", word, self->text), self->dtype,
                  self->bare);
}

static PyObject *kernel_prepare(PyObject *self, PyObject *like) {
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
    return status ? raise_last_error() : Py_NewRef(Py_None);
}

PyObject *kernel_type_create(void) {
    static PyMethodDef methods[] = {
        {"prepare", kernel_prepare, METH_O,
         "Load every variant for this array's device and type, as capturing a graph needs."},
        {"__reduce__", kernel_reduce, METH_NOARGS, NULL},
        {0},
    };
    static PyGetSetDef derived[] = {
        {BACKWARD, derive, NULL, "(dy..., inputs...) -> a gradient for each float input", BACKWARD},
        {BACKWARD_FROM_OUTPUT, derive, NULL, "(dy, y) -> dx", BACKWARD_FROM_OUTPUT},
        {VALUE_AND_GRAD, derive, NULL, "(dy..., inputs...) -> (outputs..., gradients...)",
         VALUE_AND_GRAD},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_doc,
         "kernel(*inputs, out=None, **scalars). Made by hipjit.unary and hipjit.define."},
        {Py_tp_new, kernel_new},
        {Py_tp_dealloc, kernel_dealloc},
        {Py_tp_repr, kernel_repr},
        {Py_tp_call, python_kernel_call},
        {Py_tp_methods, methods},
        {Py_tp_getset, derived},
        {0},
    };
    static PyType_Spec spec = {"hipjit.Kernel", sizeof(python_kernel), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    return PyType_FromSpec(&spec);
}
