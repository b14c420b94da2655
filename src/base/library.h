// Vendors' shared libraries, which are opened at run time, and where programs are.
#pragma once

#include "base/text.h"

// Where the file that holds this code is, and whether that is a shared library or a program.
const char *own_folder(bool *shared);
// Appends the program's path in each folder of PATH, a line each.
void program_places(const char *name, text *places);
// The first of the lines that can be executed. `path` has room for PATH_MAX.
bool program_find(slice places, char *path);

// The first of the space-separated sonames that this process has loaded already.
void *library_loaded(const char *sonames);
const char *library_path(void *library);

// Looks up a function, into a pointer of its own type.
#define LIBRARY_BIND(library, name, pointer) ((*(void **)&(pointer) = dlsym(library, name)) != NULL)
