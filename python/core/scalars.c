#include "scalars.h"

#include <string.h>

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

static PyObject *number_of(jit_scalar scalar) {
    return scalar.kind == JIT_REAL     ? PyFloat_FromDouble(scalar.value.real)
           : scalar.kind == JIT_SIGNED ? PyLong_FromLongLong(scalar.value.integer)
                                       : PyLong_FromUnsignedLongLong(scalar.value.natural);
}

bool scalars_bind(const jit_signature *s, bool bare, PyObject *keywords, PyObject **values) {
    memset(values, 0, s->scalar_count * sizeof(PyObject *));
    PyObject *key = NULL, *value = NULL;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &key, &value);) {
        if (is_out(key))
            continue;
        size_t i = 0;
        while (i < s->scalar_count && !is_keyword_of(key, s->scalars[i].name, bare))
            i++;
        if (i == s->scalar_count)
            return REFUSE(PyExc_TypeError, "the kernel has no scalar named %R", key);
        values[i] = value;
    }
    for (size_t i = 0; i < s->scalar_count; i++)
        if (!values[i])
            return REFUSE(PyExc_TypeError, "the scalar '%s' is missing: pass %s=...",
                          s->scalars[i].name, s->scalars[i].name);
    return true;
}

bool scalars_from_keywords(const jit_signature *s, bool bare, PyObject *keywords,
                           jit_scalar *scalars) {
    PyObject *values[JIT_MAX_SCALARS];
    bool read = scalars_bind(s, bare, keywords, values);
    for (size_t i = 0; read && i < s->scalar_count; i++)
        read = read_scalar(values[i], &scalars[i]);
    return read;
}

bool scalars_from_tuple(const jit_signature *s, PyObject *tuple, jit_scalar *scalars) {
    if ((size_t)PyTuple_Size(tuple) != s->scalar_count)
        return REFUSE(PyExc_TypeError, "the kernel takes %zu scalars, not %zd", s->scalar_count,
                      PyTuple_Size(tuple));
    bool read = true;
    for (size_t i = 0; read && i < s->scalar_count; i++)
        read = read_scalar(PyTuple_GetItem(tuple, (Py_ssize_t)i), &scalars[i]);
    return read;
}

PyObject *scalars_to_tuple(const jit_scalar *scalars, size_t count) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++)
        tuple_fill(&tuple, i, number_of(scalars[i]));
    return tuple;
}

PyObject *scalar_as_number(PyObject *module, PyObject *value) {
    (void)module;
    jit_scalar scalar;
    return read_scalar(value, &scalar) ? number_of(scalar) : NULL;
}
