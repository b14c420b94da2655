#include "base/python_sites.h"

#include "base/library.h"
#include "base/lines.h"
#include "base/lock.h"
#include "base/settings.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_site(text *folders, const char *site) {
    static const char *const packages[] = {"_rocm_sdk_core", "torch"};
    for (size_t i = 0; i < COUNT_OF(packages); i++) {
        char path[PATH_MAX + 32], resolved[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s/lib", site, packages[i]);
        if (realpath(path, resolved))
            text_format(folders, "%s\n", resolved);
    }
}

static int is_python(const struct dirent *entry) {
    return starts_with_any(entry->d_name, "python3");
}

// Fedora keeps packages with compiled code in lib64, and Debian calls its own dist-packages.
static void add_prefix(text *folders, const char *base, const char *below) {
    static const char *const libs[] = {"lib", "lib64"}, *const kinds[] = {"site", "dist"};
    for (size_t lib = 0; base && lib < COUNT_OF(libs); lib++) {
        char path[PATH_MAX], site[PATH_MAX + NAME_MAX + 32];
        snprintf(path, sizeof path, "%s%s/%s", base, below, libs[lib]);
        struct dirent **versions = NULL;
        for (int v = scandir(path, &versions, is_python, versionsort); v-- > 0; free(versions[v]))
            for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
                snprintf(site, sizeof site, "%s/%s/%s-packages", path, versions[v]->d_name,
                         kinds[kind]);
                add_site(folders, site);
            }
        free(versions);
    }
}

// The module is in a folder among the packages, and the command in the environment's bin.
static void list_own(text *folders) {
    char parent[PATH_MAX + 8];
    snprintf(parent, sizeof parent, "%s/..", own_folder(NULL));
    add_site(folders, parent);
    add_prefix(folders, parent, "");
}

static void list_active(text *folders) {
    add_prefix(folders, environment_get("VIRTUAL_ENV"), "");
    add_prefix(folders, environment_get("CONDA_PREFIX"), "");
}

// Containers often put an environment on PATH, and set nothing else.
static void list_default(text *folders) {
    text places = {0};
    char python[PATH_MAX];
    program_places("python3", &places);
    if (program_find(text_slice(&places), python) && *python == '/') {
        *strrchr(python, '/') = '\0';
        add_prefix(folders, python, "/..");
    }
    text_free(&places);
    add_prefix(folders, environment_get("HOME"), "/.local");
    add_prefix(folders, "/usr/local", "");
}

const char *python_rocm_folders(python_kind kind) {
    static void (*const list[PYTHON_KINDS])(text *) = {list_own, list_active, list_default};
    static text folders[PYTHON_KINDS];
    static bool is_listed[PYTHON_KINDS];
    own_folder(NULL); // its first call waits for the loader, which must not happen under the lock
    lock_take(LOCK_SEARCH);
    if (!is_listed[kind])
        list[kind](&folders[kind]);
    is_listed[kind] = true;
    lock_drop(LOCK_SEARCH);
    return text_string(&folders[kind]);
}
