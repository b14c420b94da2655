#include "module.h"

#include "arrays.h"

#include <string.h>

static PyObject *errors[JIT_ERROR_SYSTEM + 1];

PyObject *raise_last_error(void) {
    const char *message = jit_last_error();
    PyObject *decoded = PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
    if (decoded)
        PyErr_SetObject(errors[jit_last_status()], decoded);
    Py_XDECREF(decoded);
    return NULL;
}

static bool import_errors(void) {
    static const char *const names[COUNT_OF(errors)] = {
        [JIT_OK] = "Error",
        [JIT_ERROR_ARGUMENT] = "ArgumentError",
        [JIT_ERROR_KERNEL] = "KernelError",
        [JIT_ERROR_COMPILE] = "CompileError",
        [JIT_ERROR_NOT_CACHED] = "NotCachedError",
        [JIT_ERROR_DEVICE] = "DeviceError",
        [JIT_ERROR_SYSTEM] = "Error",
    };
    PyObject *module = PyImport_ImportModule("hipjit._errors");
    bool found = module != NULL;
    for (size_t i = 0; found && i < COUNT_OF(errors); i++)
        found = (errors[i] = PyObject_GetAttrString(module, names[i])) != NULL;
    Py_XDECREF(module);
    return found;
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hipjit._core", .m_size = -1};
    PyObject *module = import_errors() && arrays_init() ? PyModule_Create(&definition) : NULL;
    PyObject *kernel = module ? kernel_type_create() : NULL;
    if (!kernel || PyModule_AddObjectRef(module, "Kernel", kernel) != 0 ||
        PyModule_AddStringConstant(module, "version", jit_version()) != 0)
        Py_CLEAR(module);
    Py_XDECREF(kernel);
    return module;
}
