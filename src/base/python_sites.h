// Where pip puts ROCm: in AMD's own packages, or inside PyTorch. No Python is run to find out.
#pragma once

typedef enum {
    PYTHON_OWN,     // the environment in which hipjit is installed
    PYTHON_ACTIVE,  // that of VIRTUAL_ENV, then that of CONDA_PREFIX
    PYTHON_DEFAULT, // that of python3 on PATH, the user's packages, and those in /usr/local
    PYTHON_KINDS
} python_kind;

// The folders that would hold ROCm's libraries, a line each. A process lists them only once, since
// that reads folders of thousands of files.
const char *python_rocm_folders(python_kind kind);
