#include "kernel.h"

#include "jit/open_types.h"
#include "scalars.h"

static jit_kernel *resolve(python_kernel *self, array_device device, jit_dtype of_input) {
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

static bool check_input_count(const jit_signature *s, size_t count) {
    return count == s->input_count ||
           REFUSE(PyExc_TypeError, "the kernel takes %zu input%s, not %zu", s->input_count,
                  s->input_count == 1 ? "" : "s", count);
}

jit_kernel *python_kernel_for(python_kernel *self, array_device device, const jit_tensor *tensors,
                              size_t input_count) {
    jit_kernel *k = resolve(self, device, tensors[input_count ? input_count - 1 : 0].dtype);
    // How many gradients a derived kernel takes may depend on the types.
    bool can_close = k && input_count >= k->program->written_inputs &&
                     (k->program->gradient_count || input_count == k->program->input_count);
    if (can_close && !succeeded(kernel_close(&k, tensors, input_count)))
        return NULL;
    return k && check_input_count(&k->signature, input_count) ? k : NULL;
}

// Until an array gives it a type, an expression is sound if it is so for floats or for integers.
static jit_kernel *resolve_somehow(python_kernel *self) {
    jit_kernel *k = resolve(self, host_device, JIT_F32);
    if (k)
        return k;
    PyErr_Clear();
    if ((k = resolve(self, host_device, JIT_I32)))
        return k;
    PyErr_Clear();
    return resolve(self, host_device, JIT_F32);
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

jit_kernel *python_kernel_for_types(python_kernel *self, PyObject *names, array_device device) {
    if (names == Py_None)
        return resolve_somehow(self);
    jit_tensor tensors[JIT_MAX_TENSORS] = {{.dtype = JIT_F32}};
    Py_ssize_t count = PyTuple_Size(names);
    if (count > JIT_MAX_TENSORS)
        PyErr_Format(PyExc_TypeError, "a kernel takes at most %d arrays", JIT_MAX_TENSORS);
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++) {
        const char *name = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(names, i), NULL);
        (void)(name && succeeded(type_require(name, &tensors[i].dtype)));
    }
    return PyErr_Occurred() ? NULL : python_kernel_for(self, device, tensors, (size_t)count);
}

PyObject *kernel_bind(PyObject *object, PyObject *args) {
    python_kernel *self = (python_kernel *)object;
    PyObject *names = NULL, *keywords = NULL, *values[JIT_MAX_SCALARS];
    if (!PyArg_ParseTuple(args, "OO!", &names, &PyDict_Type, &keywords))
        return NULL;
    const jit_signature *s = jit_signature_of(python_kernel_for_types(self, names, host_device));
    if (!s || !scalars_bind(s, self->bare, keywords, values))
        return NULL;
    PyObject *tuple = PyTuple_New((Py_ssize_t)s->scalar_count);
    for (size_t i = 0; tuple && i < s->scalar_count; i++)
        tuple_fill(&tuple, i, Py_NewRef(values[i]));
    return tuple;
}

PyObject *array_type_name(PyObject *module, PyObject *array) {
    (void)module;
    array_view view;
    jit_tensor tensor;
    bool opened = array_view_open(array, &view, &tensor);
    array_view_close(&view);
    return opened ? PyUnicode_FromString(jit_dtype_name(tensor.dtype)) : NULL;
}

static jit_kernel *kernel_to_prepare(PyObject *self, PyObject *args) {
    PyObject *names = NULL, *like = NULL;
    if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &names, &like))
        return NULL;
    array_view view;
    jit_tensor tensor;
    jit_kernel *k = array_view_open(like, &view, &tensor)
                        ? python_kernel_for_types((python_kernel *)self, names, view.device)
                        : NULL;
    array_view_close(&view);
    return k;
}

static bool prepare(jit_kernel *k) {
    PyThreadState *thread = PyEval_SaveThread();
    jit_status status = jit_prepare(k);
    PyEval_RestoreThread(thread);
    return succeeded(status);
}

PyObject *kernel_prepare(PyObject *self, PyObject *args) {
    jit_kernel *k = kernel_to_prepare(self, args);
    return k && prepare(k) ? Py_NewRef(Py_None) : NULL;
}

PyObject *kernel_prepare_saving(PyObject *self, PyObject *args) {
    jit_kernel *k = kernel_to_prepare(self, args), *saving = k ? kernel_with_saved(k) : NULL;
    if (!k || (saving != k && !prepare(saving)))
        return NULL;
    size_t first = k->signature.output_count, count = saving->signature.output_count - first;
    PyObject *names = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; names && i < count; i++)
        tuple_fill(
            &names, i,
            PyUnicode_FromString(jit_dtype_name(saving->signature.outputs[first + i].dtype)));
    return names;
}
