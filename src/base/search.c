#include "base/search.h"

#include "base/files.h"
#include "base/library.h"
#include "base/lines.h"
#include "base/lock.h"
#include "base/python_sites.h"
#include "base/settings.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The folders of one place, a line each, while they are listed.
typedef struct {
    const library_search *search;
    bool lists_missing_roots;
    text folders;
    char reason[80];
} place;

static void add_root(place *p, const char *root) {
    if (root && (p->lists_missing_roots || access(root, F_OK) == 0))
        text_format(&p->folders, "%s/lib\n%s/lib64\n", root, root);
}

static void add_folder_of_kin(place *p, const char *path) {
    const char *slash = strrchr(path, '/');
    if (slash && starts_with_any(slash + 1, p->search->kin))
        text_format(&p->folders, "%.*s\n", (int)(slash - path), path);
}

static int note_loaded(struct dl_phdr_info *library, size_t size, void *p) {
    (void)size;
    add_folder_of_kin(p, library->dlpi_name);
    return 0;
}

// A child that was forked in the middle of this could never load a library.
static void list_loaded(place *p) {
    lock_take(LOCK_SEARCH);
    dl_iterate_phdr(note_loaded, p);
    lock_drop(LOCK_SEARCH);
}

static void list_own_python(place *p) {
    text_add(&p->folders, python_rocm_folders(PYTHON_OWN));
}

static void list_active_python(place *p) {
    text_add(&p->folders, python_rocm_folders(PYTHON_ACTIVE));
}

static void list_default_python(place *p) {
    text_add(&p->folders, python_rocm_folders(PYTHON_DEFAULT));
}

// In a build tree, this links to the ROCm that scripts/setup installed.
static void list_checkout(place *p) {
    char link[PATH_MAX + 8], root[PATH_MAX];
    snprintf(link, sizeof link, "%s/rocm", own_folder(NULL));
    add_root(p, realpath(link, root));
}

// The loader cannot say where a library is without loading it, so its cache is read here. A
// process that has loaded the library and one that has not then know it by the same path.
static void list_loader(place *p) {
    enum { COUNT_AT = 20, FIRST_ENTRY = 48, ENTRY_SIZE = 24, PATH_IN_ENTRY = 8 };
    slice folder;
    for (slice rest = slice_of(environment_get("LD_LIBRARY_PATH") ?: "");
         slice_next(&rest, ':', &folder);)
        text_format(&p->folders, "%.*s\n", SLICE_ARGS(folder));
    text cache = {0};
    uint32_t count = 0, path = 0;
    if (file_read("/etc/ld.so.cache", 64 << 20, &cache) == JIT_OK && cache.size > FIRST_ENTRY &&
        starts_with_any(cache.data, "glibc-ld.so.cache1.1"))
        memcpy(&count, cache.data + COUNT_AT, sizeof count);
    for (size_t at = FIRST_ENTRY; count && at + ENTRY_SIZE <= cache.size; at += ENTRY_SIZE) {
        memcpy(&path, cache.data + at + PATH_IN_ENTRY, sizeof path);
        add_folder_of_kin(p, cache.data + MIN(path, cache.size));
        count--;
    }
    text_free(&cache);
}

static const struct {
    const char *word, *reason;
    void (*list)(place *);
} named_places[] = {
    {"loaded", "it came with the libraries that this process has loaded", list_loaded},
    {"own-python", "it is in the Python environment that holds hipjit", list_own_python},
    {"active-python", "it is in the active Python environment", list_active_python},
    {"default-python", "it is among the packages of python3", list_default_python},
    {"checkout", "scripts/setup installed it", list_checkout},
    {"loader", "it is on the loader's path", list_loader},
};

static bool next_place(slice *words, place *p) {
    slice word;
    if (!slice_next(words, ' ', &word))
        return false;
    text_truncate(&p->folders, 0);
    char name[32];
    snprintf(name, sizeof name, "%.*s", SLICE_ARGS(word));
    if (*name == '$' || *name == '/') {
        add_root(p, *name == '$' ? environment_get(name + 1) : name);
        snprintf(p->reason, sizeof p->reason, "it is in %s", name + (*name == '$'));
    }
    for (size_t i = 0; i < COUNT_OF(named_places); i++)
        if (strcmp(name, named_places[i].word) == 0) {
            named_places[i].list(p);
            snprintf(p->reason, sizeof p->reason, "%s", named_places[i].reason);
        }
    return true;
}

bool search_next(slice *rest, char *path, slice *reason) {
    slice line, first;
    if (!slice_next(rest, '\n', &line) || !slice_next(&line, '\t', &first))
        return false;
    snprintf(path, PATH_MAX, "%.*s", SLICE_ARGS(first));
    if (reason)
        *reason = line;
    return true;
}

static void add_once(text *lines, const char *path, const char *reason) {
    char known[PATH_MAX];
    for (slice rest = text_slice(lines); search_next(&rest, known, NULL);)
        if (strcmp(known, path) == 0 || paths_are_one_file(known, path))
            return;
    text_format(lines, "%s\t%s\n", path, reason);
}

void search_folders(const library_search *search, text *lines) {
    place p = {search, .lists_missing_roots = true};
    char folder[PATH_MAX];
    for (slice words = slice_of(search->places); next_place(&words, &p);)
        for (slice rest = text_slice(&p.folders); search_next(&rest, folder, NULL);)
            add_once(lines, folder, p.reason);
    lines->failed |= p.folders.failed;
    text_free(&p.folders);
}

// Within a place, the latest release comes first.
static void add_copies(const place *p, bool all, text *lines) {
    char path[PATH_MAX];
    slice soname, folder;
    for (slice sonames = slice_of(p->search->sonames); slice_next(&sonames, ' ', &soname);)
        for (slice rest = text_slice(&p->folders); slice_next(&rest, '\n', &folder);) {
            if (lines->size && !all)
                return;
            snprintf(path, sizeof path, "%.*s/%.*s", SLICE_ARGS(folder), SLICE_ARGS(soname));
            if (access(path, F_OK) == 0)
                add_once(lines, path, p->reason);
        }
}

void search_copies(const library_search *search, bool all, text *lines) {
    place p = {search};
    for (slice words = slice_of(search->places); (all || !lines->size) && next_place(&words, &p);)
        add_copies(&p, all, lines);
    lines->failed |= p.folders.failed;
    text_free(&p.folders);
    slice soname;
    for (slice rest = slice_of(lines->size ? "" : search->sonames);
         slice_next(&rest, ' ', &soname);)
        text_format(lines, "%.*s\tthe loader found it\n", SLICE_ARGS(soname));
}
