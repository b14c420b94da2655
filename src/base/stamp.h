// A stamp lists a compiler's files with their sizes and times, and so tells whether any has changed
// without reading them.
#pragma once

#include "base/text.h"

// A file that cannot be examined is recorded as missing.
void stamp_add(text *stamp, const char *path);
// Records what LD_LIBRARY_PATH offers under a library's name. `library` is the path that it was
// loaded from, or a bare name that was tried in vain. `home` is NULL, or a file that was opened by
// its path: the libraries beside that are found without the variable.
void stamp_add_search(text *stamp, const char *library, const char *home);

// Whether the files are as they were.
bool stamp_is_current(slice stamp);
// Whether the present LD_LIBRARY_PATH leads to the same libraries.
bool stamp_suits_search(slice stamp);
