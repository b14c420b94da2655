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

void *library_loaded(const char *sonames) {
    void *library = NULL;
    for (slice rest = slice_of(sonames), name; !library && slice_next(&rest, ' ', &name);) {
        char soname[64];
        snprintf(soname, sizeof soname, "%.*s", SLICE_ARGS(name));
        library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    }
    return library;
}

const char *library_path(void *library) {
    struct link_map *loaded = NULL;
    return dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0 ? loaded->l_name : "";
}
