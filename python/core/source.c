#include "source.h"

#include "arrays.h"

typedef struct {
    array_view *views; // of the arguments that are arrays
    void **addresses;  // of those arrays
    size_t count;
    void **values; // a pointer to each argument
} arguments;

static const char *text_at(PyObject *tuple, size_t i) {
    const char *text = NULL;
    return !PyErr_Occurred() && PyArg_Parse(PyTuple_GetItem(tuple, (Py_ssize_t)i), "s", &text)
               ? text
               : NULL;
}

static jit_function *compile(jit_context *context, PyObject *given) {
    jit_source_code code = {0};
    PyObject *options = NULL, *headers = NULL;
    if (!PyArg_ParseTuple(given, "ssO!O!", &code.text, &code.entry, &PyTuple_Type, &options,
                          &PyTuple_Type, &headers))
        return NULL;
    code.option_count = (size_t)PyTuple_Size(options);
    code.header_count = (size_t)PyTuple_Size(headers) / 2;
    const char **option_list = PyMem_New(const char *, code.option_count);
    jit_header *header_list = PyMem_New(jit_header, code.header_count);
    jit_function *function = NULL;
    if (option_list && header_list) {
        for (size_t i = 0; i < code.option_count; i++)
            option_list[i] = text_at(options, i);
        for (size_t i = 0; i < code.header_count; i++)
            header_list[i] = (jit_header){text_at(headers, 2 * i), text_at(headers, 2 * i + 1)};
        code.options = option_list;
        code.headers = header_list;
    } else {
        PyErr_NoMemory();
    }
    if (!PyErr_Occurred()) {
        PyThreadState *thread = PyEval_SaveThread();
        function = jit_source_in(context, &code);
        PyEval_RestoreThread(thread);
        function = succeeded(function ? JIT_OK : jit_last_status()) ? function : NULL;
    }
    PyMem_Free(option_list);
    PyMem_Free(header_list);
    return function;
}

// `loaded` holds the function's address for each context's, which saves hashing the text again.
static jit_function *load(PyObject *code, PyObject *loaded, array_device device) {
    jit_context *context = array_device_context(device);
    PyObject *key = context ? PyLong_FromVoidPtr(context) : NULL;
    if (!key)
        return NULL;
    PyObject *known = PyDict_GetItem(loaded, key);
    jit_function *function = known ? PyLong_AsVoidPtr(known) : compile(context, code);
    PyObject *address = function && !known ? PyLong_FromVoidPtr(function) : NULL;
    if (address)
        PyDict_SetItem(loaded, key, address);
    Py_XDECREF(address);
    Py_DECREF(key);
    return PyErr_Occurred() ? NULL : function;
}

static bool read_arguments(arguments *a, PyObject *given) {
    Py_ssize_t count = PyTuple_Size(given);
    a->views = PyMem_New(array_view, count);
    a->addresses = PyMem_New(void *, count);
    a->values = PyMem_New(void *, count);
    if (!a->views || !a->addresses || !a->values)
        return REFUSE(PyExc_MemoryError, "there is no memory for the arguments");
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *value = PyTuple_GetItem(given, i);
        if (PyBytes_Check(value)) {
            a->values[i] = PyBytes_AsString(value);
            continue;
        }
        jit_tensor tensor;
        size_t at = a->count++;
        if (!array_view_open(value, &a->views[at], &tensor))
            return false;
        a->addresses[at] = tensor.data;
        a->values[i] = &a->addresses[at];
    }
    return a->count || REFUSE(PyExc_TypeError, "an argument must be an array, to give the device");
}

PyObject *source_launch(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *code = NULL, *loaded = NULL, *given = NULL;
    jit_source_call call = {0};
    if (!PyArg_ParseTuple(args, "O!O!O!(IIIIIII)", &PyTuple_Type, &code, &PyDict_Type, &loaded,
                          &PyTuple_Type, &given, &call.grid[0], &call.grid[1], &call.grid[2],
                          &call.block[0], &call.block[1], &call.block[2], &call.shared_bytes))
        return NULL;
    arguments a = {0};
    bool ready = read_arguments(&a, given) && array_views_stream(a.views, a.count, &call.stream);
    jit_function *function = ready ? load(code, loaded, a.views[0].device) : NULL;
    jit_status status = JIT_OK;
    if (function) {
        call.arguments = a.values;
        PyThreadState *thread = PyEval_SaveThread();
        status = jit_source_launch(function, &call);
        PyEval_RestoreThread(thread);
    }
    bool launched = succeeded(status);
    while (a.count)
        array_view_close(&a.views[--a.count]);
    PyMem_Free(a.views);
    PyMem_Free(a.addresses);
    PyMem_Free(a.values);
    return launched ? Py_NewRef(Py_None) : NULL;
}
