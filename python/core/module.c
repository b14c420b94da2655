// hipjit._core, which _core.pyi describes. It imports nothing of the package.
#include "call.h"
#include "describe.h"
#include "scalars.h"
#include "source.h"
#include "torch.h"

#include <structmember.h>

// Assigning to the class would also send every call through the function.
static PyObject *show_call(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *type = NULL, *function = NULL;
    if (!PyArg_ParseTuple(args, "O!O", &PyType_Type, &type, &function))
        return NULL;
    PyObject *attributes = PyObject_GenericGetDict(type, NULL);
    bool shown = attributes && PyDict_SetItemString(attributes, "__call__", function) == 0;
    Py_XDECREF(attributes);
    PyType_Modified((PyTypeObject *)type);
    return shown ? Py_NewRef(Py_None) : NULL;
}

static bool add_type_names(PyObject *module) {
    PyObject *names = PyTuple_New(TYPE_COUNT - JIT_F16);
    for (jit_dtype type = JIT_F16; names && type_is_valid(type); type++)
        tuple_fill(&names, type - JIT_F16, PyUnicode_FromString(jit_dtype_name(type)));
    bool added = PyModule_AddObjectRef(module, "TYPES", names) == 0;
    Py_XDECREF(names);
    return added;
}

static bool add_kernel_type(PyObject *module) {
    static PyMethodDef methods[] = {
        {"_prepare", kernel_prepare, METH_VARARGS},
        {"_prepare_saving", kernel_prepare_saving, METH_VARARGS},
        {"_check_shapes", kernel_check_shapes, METH_VARARGS},
        {"_describe", kernel_describe, METH_O},
        {"_bind", kernel_bind, METH_VARARGS},
        {"_launch", kernel_launch, METH_VARARGS},
        {0},
    };
    static PyMemberDef members[] = {
        {"_identity", T_OBJECT_EX, offsetof(python_kernel, identity), READONLY},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_new, kernel_new},  {Py_tp_dealloc, kernel_dealloc}, {Py_tp_call, kernel_call},
        {Py_tp_methods, methods}, {Py_tp_members, members},        {0},
    };
    static PyType_Spec spec = {"hipjit._core.Kernel", sizeof(python_kernel), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    PyObject *type = PyType_FromSpec(&spec);
    bool added = PyModule_AddObjectRef(module, "Kernel", type) == 0;
    Py_XDECREF(type);
    return added;
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef functions[] = {
        {"set_kind_finder", kinds_set_finder, METH_O},  {"show_call", show_call, METH_VARARGS},
        {"launch_source", source_launch, METH_VARARGS}, {"type_of", array_type_name, METH_O},
        {"as_number", scalar_as_number, METH_O},        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hipjit._core", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = torch_init() ? PyModule_Create(&definition) : NULL;
    if (!module || !errors_init(module) || !add_kernel_type(module) || !add_type_names(module) ||
        PyModule_AddStringConstant(module, "version", jit_version()) != 0 ||
        PyModule_AddIntConstant(module, "MAX_TENSORS", JIT_MAX_TENSORS) != 0)
        Py_CLEAR(module);
    return module;
}
