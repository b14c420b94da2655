// The one search for a vendor's library, be it a runtime or a compiler. It only examines files.
#pragma once

#include "base/text.h"

typedef struct {
    const char *title;   // for messages
    const char *sonames; // space-separated, the preferred first
    // Space-separated, the best first. Each is an installation's root, or $VARIABLE that names one,
    // or a word from the table in search.c.
    const char *places;
    const char *kin;    // space-separated: how the names of its installation's libraries start
    const char *advice; // what to do when it is missing
} library_search;

// A runtime and its compiler have the same places, so that both come from one installation.
#define ROCM_PLACES                                                                                \
    "loaded $ROCM_PATH $ROCM_HOME $HIP_PATH own-python active-python /opt/rocm $CONDA_PREFIX "     \
    "default-python checkout loader"
#define ROCM_KIN "libamdhip64.so libhiprtc.so"

// Both append lines of a path, a tab, and why it is looked at.
// Every folder that is searched, whether or not it exists.
void search_folders(const library_search *search, text *lines);
// The copies that exist, best first, or only the first. If there is none, the bare sonames.
void search_copies(const library_search *search, bool all, text *lines);
// Takes the next such line off `rest`. `path` has room for PATH_MAX, and `reason` may be NULL.
bool search_next(slice *rest, char *path, slice *reason);
