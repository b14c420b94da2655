// Python's numbers as a kernel's scalars. A function that fails has raised an exception.
#pragma once

#include "errors.h"

// The one keyword of a call that is not a scalar.
static inline bool is_out(PyObject *key) {
    return PyUnicode_CompareWithASCIIString(key, "out") == 0;
}

// Borrows the keywords' values, in the signature's order. The keywords may be NULL.
bool scalars_bind(const jit_signature *s, bool bare, PyObject *keywords, PyObject **values);
bool scalars_from_keywords(const jit_signature *s, bool bare, PyObject *keywords,
                           jit_scalar *scalars);
bool scalars_from_tuple(const jit_signature *s, PyObject *tuple, jit_scalar *scalars);
PyObject *scalars_to_tuple(const jit_scalar *scalars, size_t count);
// _core.as_number(value): the int or float that a kernel would read from it now.
PyObject *scalar_as_number(PyObject *module, PyObject *value);
