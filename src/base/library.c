#include "base/library.h"

#include "base/settings.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX];
static bool is_shared;

static void find_own_folder(void) {
    Dl_info self;
    struct link_map *module = NULL;
    is_shared = dladdr1(folder, &self, (void **)&module, RTLD_DL_LINKMAP) && module->l_name[0];
    // The loader keeps the folder as it was at loading, whatever the working folder is now.
    char origin[PATH_MAX];
    if (is_shared && dlinfo(module, RTLD_DI_ORIGIN, origin) == 0 && realpath(origin, folder))
        return;
    if (realpath("/proc/self/exe", folder))
        *strrchr(folder, '/') = '\0';
}

const char *own_folder(bool *shared) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_own_folder);
    if (shared)
        *shared = is_shared;
    return folder;
}

void program_places(const char *name, text *places) {
    slice rest = slice_of(environment_get("PATH") ?: "/usr/bin:/bin"), entry;
    while (slice_next(&rest, ':', &entry))
        text_format(places, "%.*s/%s\n", SLICE_ARGS(entry), name);
}

bool program_find(slice places, char *path) {
    for (slice line; slice_next(&places, '\n', &line);) {
        snprintf(path, PATH_MAX, "%.*s", SLICE_ARGS(line));
        if (euidaccess(path, X_OK) == 0)
            return true;
    }
    return false;
}

static void add_root(const library_search *search, slice root, text *places) {
    for (slice libs = slice_of("lib lib64"), lib; slice_next(&libs, ' ', &lib);)
        for (slice rest = slice_of(search->sonames), name; slice_next(&rest, ' ', &name);)
            text_format(places, "%.*s/%.*s/%.*s\n", SLICE_ARGS(root), SLICE_ARGS(lib),
                        SLICE_ARGS(name));
}

void library_places(const library_search *search, text *places) {
    slice piece;
    for (slice rest = slice_of(search->variables); slice_next(&rest, ' ', &piece);) {
        char variable[32];
        snprintf(variable, sizeof variable, "%.*s", SLICE_ARGS(piece));
        const char *root = environment_get(variable);
        if (root)
            add_root(search, slice_of(root), places);
    }
    for (slice rest = slice_of(search->roots); slice_next(&rest, ':', &piece);) {
        char beside[PATH_MAX + 64], resolved[PATH_MAX];
        snprintf(beside, sizeof beside, "%s/%.*s", own_folder(NULL), SLICE_ARGS(piece));
        if (piece.data[0] == '/')
            add_root(search, piece, places);
        else if (realpath(beside, resolved))
            add_root(search, slice_of(resolved), places);
    }
    for (slice rest = slice_of(search->sonames); slice_next(&rest, ' ', &piece);)
        text_format(places, "%.*s\n", SLICE_ARGS(piece));
}

void library_candidates(const library_search *search, text *candidates) {
    text places = {0};
    library_places(search, &places);
    candidates->failed |= places.failed;
    bool found = false;
    for (slice rest = text_slice(&places), line; !found && slice_next(&rest, '\n', &line);) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", SLICE_ARGS(line));
        bool bare = !strchr(path, '/');
        found = !bare && access(path, F_OK) == 0;
        if (bare || found)
            text_format(candidates, "%s%s", path, found ? "" : "\n");
    }
    text_free(&places);
}

void *library_loaded(const library_search *search) {
    void *library = NULL;
    for (slice rest = slice_of(search->sonames), name; !library && slice_next(&rest, ' ', &name);) {
        char soname[64];
        snprintf(soname, sizeof soname, "%.*s", SLICE_ARGS(name));
        library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    }
    return library;
}

void *library_open(slice candidates, jit_status failure) {
    text causes = {0};
    void *library = NULL;
    for (slice line; !library && slice_next(&candidates, '\n', &line);) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", SLICE_ARGS(line));
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        if (!library)
            text_format(&causes, "\n  %s", dlerror());
    }
    if (!library)
        error_set(failure, "%s", text_string(&causes));
    text_free(&causes);
    return library;
}

const char *library_path(void *library) {
    struct link_map *loaded = NULL;
    return dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0 ? loaded->l_name : "";
}
