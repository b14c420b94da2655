#include "kinds.h"

static PyObject *kinds, *find_kind; // the dict gives each type's array_kind as an address

PyObject *kinds_set_finder(PyObject *module, PyObject *finder) {
    (void)module;
    find_kind = Py_NewRef(finder);
    kinds = PyDict_New();
    return kinds ? Py_NewRef(Py_None) : NULL;
}

static bool read_fields(array_kind *kind) {
    for (int i = 0; i < KIND_FIELDS && kind->given != Py_None; i++) {
        PyObject *field = PyTuple_GetItem(kind->given, i);
        kind->fields[i] = field == Py_None ? NULL : field;
    }
    PyObject *capsule = kind->fields[KIND_EXCHANGE], *dispatcher = kind->fields[KIND_DISPATCHER];
    if (capsule && PyCapsule_IsValid(capsule, "dlpack_exchange_api")) {
        const dl_exchange *exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
        kind->export_borrowed = exchange->major == 1 ? exchange->export_borrowed : NULL;
    }
    kind->torch = dispatcher ? torch_api_of(dispatcher) : NULL;
    return !PyErr_Occurred();
}

static array_kind *add_kind(PyObject *type) {
    array_kind *kind = PyMem_Calloc(1, sizeof *kind);
    if (!kind)
        return PyErr_NoMemory(), NULL;
    kind->given = PyObject_CallFunctionObjArgs(find_kind, type, NULL);
    PyObject *address = kind->given && read_fields(kind) ? PyLong_FromVoidPtr(kind) : NULL;
    bool added = address && PyDict_SetItem(kinds, type, address) == 0;
    Py_XDECREF(address);
    if (added)
        return kind;
    Py_XDECREF(kind->given);
    PyMem_Free(kind);
    return NULL;
}

const array_kind *kind_of(PyObject *value) {
    static PyObject *last_type; // the dict keeps it alive
    static const array_kind *last;
    PyObject *type = (PyObject *)Py_TYPE(value);
    if (type == last_type)
        return last;
    PyObject *address = PyDict_GetItemWithError(kinds, type);
    const array_kind *kind = address            ? PyLong_AsVoidPtr(address)
                             : PyErr_Occurred() ? NULL
                                                : add_kind(type);
    if (kind)
        last_type = type, last = kind;
    return kind;
}
