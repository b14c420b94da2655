// Users' own HIP source.
#pragma once

#include "objects.h"

// _core.launch_source, which _core.pyi describes.
PyObject *source_launch(PyObject *module, PyObject *args);
