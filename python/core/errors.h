// The library's failures as Python's exceptions.
#pragma once

#include "objects.h"

#include "base/error.h"

// Adds the exceptions' classes to the module, and lets Ctrl-C end the wait for a compile.
bool errors_init(PyObject *module);

// Raises the exception that stands for the library's last error, and returns NULL.
PyObject *raise_last_error(void);

// Clears the exception, if there is one, unless it is an ArgumentError or an interrupt.
bool error_dismissed(void);
// Whether the exception stands for this status. If so, it is cleared.
bool error_taken(jit_status status);

// If not, an exception has been raised: perhaps by a signal's handler, while the call waited.
static inline bool succeeded(jit_status status) {
    return !PyErr_Occurred() && (status == JIT_OK || raise_last_error());
}
