#include "errors.h"

#include "base/wait.h"

#include <string.h>

// The first is the base of the others, and stands for any status that has no class.
static struct {
    const char *name, *about;
    bool is_value_error;
    PyObject *type;
} classes[] = {
    {"hipjit.Error", "Any failure of hipjit."},
    [JIT_ERROR_ARGUMENT] = {"hipjit.ArgumentError", "A bad operand, scalar or setting.", true},
    [JIT_ERROR_KERNEL] = {"hipjit.KernelError", "Bad kernel text.", true},
    [JIT_ERROR_COMPILE] = {"hipjit.CompileError", "The compiler is missing, failed or crashed."},
    [JIT_ERROR_NOT_CACHED] = {"hipjit.NotCachedError",
                              "Compiling is forbidden, and nothing stored serves."},
    [JIT_ERROR_DEVICE] = {"hipjit.DeviceError", "The device or its runtime is missing or failed."},
};

// What a signal's handler raises stays with the thread, and is what its call raises.
static bool is_interrupted(void) {
    PyGILState_STATE state = PyGILState_Ensure();
    bool raised = PyErr_Occurred() || PyErr_CheckSignals() != 0;
    PyGILState_Release(state);
    return raised;
}

bool errors_init(PyObject *module) {
    wait_set_interrupt_check(is_interrupted);
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        PyObject *bases = PyTuple_Pack(classes[i].is_value_error ? 2 : 1,
                                       i ? classes[0].type : PyExc_RuntimeError, PyExc_ValueError);
        const char *name = classes[i].name;
        classes[i].type =
            bases ? PyErr_NewExceptionWithDoc(name, classes[i].about, bases, NULL) : NULL;
        Py_XDECREF(bases);
        if (PyModule_AddObjectRef(module, strchr(name, '.') + 1, classes[i].type) != 0)
            return false;
    }
    return true;
}

bool error_dismissed(void) {
    if (PyErr_ExceptionMatches(PyExc_Exception) &&
        !PyErr_ExceptionMatches(classes[JIT_ERROR_ARGUMENT].type))
        PyErr_Clear();
    return !PyErr_Occurred();
}

bool error_taken(jit_status status) {
    bool matches = PyErr_ExceptionMatches(classes[status].type);
    if (matches)
        PyErr_Clear();
    return matches;
}

PyObject *raise_last_error(void) {
    const char *message = jit_last_error();
    size_t status = jit_last_status();
    PyObject *decoded = PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
    if (decoded)
        PyErr_SetObject(classes[status < COUNT_OF(classes) ? status : 0].type, decoded);
    Py_XDECREF(decoded);
    return NULL;
}
