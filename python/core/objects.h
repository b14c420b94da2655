// Python's C API, and some idioms in its use.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <stdint.h>

// Raises an exception, as PyErr_Format does, and is false.
#define REFUSE(...) (PyErr_Format(__VA_ARGS__), false)

// Takes the reference to the value, which is NULL after an exception.
static inline bool take_truth(PyObject *value) {
    bool truth = value && value != Py_False && PyObject_IsTrue(value) > 0;
    Py_XDECREF(value);
    return truth;
}

// Takes the reference to the item. If that is NULL, so becomes the tuple.
static inline void tuple_fill(PyObject **tuple, size_t at, PyObject *item) {
    if (item)
        PyTuple_SetItem(*tuple, (Py_ssize_t)at, item);
    else
        Py_CLEAR(*tuple);
}

static inline PyObject *tuple_of(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++)
        tuple_fill(&tuple, (size_t)i, PyLong_FromLongLong(numbers[i]));
    return tuple;
}
