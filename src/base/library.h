// Vendors' shared libraries, which are found and opened at run time.
#pragma once

#include "base/text.h"

typedef struct {
    const char *title;     // for messages
    const char *sonames;   // space-separated, the preferred first
    const char *variables; // space-separated: each names an installation's root
    const char *roots;     // colon-separated; a relative one is taken from own_folder()
    const char *advice;    // what to do when it is missing
} library_search;

// Where the file that holds this code is, and whether that is a shared library or a program.
const char *own_folder(bool *shared);
// Appends the program's path in each folder of PATH, a line each.
void program_places(const char *name, text *places);
// The first of the lines that can be executed. `path` has room for PATH_MAX.
bool program_find(slice places, char *path);

// Appends where to try, a line each, best first: the files under each root, then bare sonames for
// the system's loader.
void library_places(const library_search *search, text *places);
// The same without the files that do not exist, and with nothing after the first that does, not
// even a line's end: when one is found, the text is its path.
void library_candidates(const library_search *search, text *candidates);

// The library, if this process has it already.
void *library_loaded(const library_search *search);
// The first of the lines that opens. On failure, the error says what went wrong with each.
void *library_open(slice candidates, jit_status failure);
const char *library_path(void *library);

// Looks up a function, into a pointer of its own type.
#define LIBRARY_BIND(library, name, pointer) ((*(void **)&(pointer) = dlsym(library, name)) != NULL)
