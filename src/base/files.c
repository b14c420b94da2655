#include "base/files.h"
#include "base/size_limit.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static jit_status read_rest(int file, const char *path, size_t limit, text *contents) {
    struct stat about;
    size_t start = contents->size, expected = fstat(file, &about) == 0 ? (size_t)about.st_size : 0;
    for (size_t chunk = expected + 1; MAX(expected, contents->size - start) <= limit;
         chunk = 65536) {
        size_t before = contents->size;
        char *room = text_extend(contents, chunk);
        if (!room)
            return fail_memory();
        ssize_t got = TEMP_FAILURE_RETRY(read(file, room, chunk));
        text_truncate(contents, before + (size_t)MAX(got, 0));
        if (got <= 0)
            return got ? fail(JIT_ERROR_SYSTEM, "cannot read %s: %m", path) : JIT_OK;
    }
    return fail(JIT_ERROR_ARGUMENT, "%s is larger than the limit of %zu bytes", path, limit);
}

jit_status file_read(const char *path, size_t limit, text *contents) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail(JIT_ERROR_SYSTEM, "cannot open %s: %m", path);
    jit_status status = read_rest(file, path, limit, contents);
    close(file);
    return status;
}

bool file_write_all(int file, slice bytes) {
    size_limit limit = size_limit_enter();
    for (ssize_t written; bytes.size;) {
        if ((written = TEMP_FAILURE_RETRY(write(file, bytes.data, bytes.size))) < 0)
            break;
        bytes = (slice){bytes.data + written, bytes.size - (size_t)written};
    }
    size_limit_leave(limit);
    return !bytes.size;
}

static bool write_pieces(const char *path, int flags, const slice *pieces, size_t count) {
    int file = open(path, O_WRONLY | O_CLOEXEC | flags, 0666);
    bool written = file >= 0;
    for (size_t i = 0; written && i < count; i++)
        written = file_write_all(file, pieces[i]);
    return file >= 0 && close(file) == 0 && written;
}

typedef struct {
    mode_t mode;   // of what is there now; zero if nothing is
    bool in_place; // a device, a pipe, or a file that has lost its name
    char resolved[PATH_MAX];
} destination;

static destination destination_of(const char *path) {
    struct stat old;
    destination d = {.mode = stat(path, &old) == 0 ? old.st_mode : 0};
    bool named = realpath(path, d.resolved) != NULL;
    if (!named)
        snprintf(d.resolved, sizeof d.resolved, "%s", path);
    d.in_place = d.mode && !(named && S_ISREG(d.mode));
    return d;
}

static jit_status replace(const char *path, int flags, const slice *pieces, size_t count) {
    destination d = destination_of(path);
    if (d.in_place)
        return write_pieces(path, O_TRUNC, pieces, count)
                   ? JIT_OK
                   : fail(JIT_ERROR_SYSTEM, "cannot write %s: %m", path);

    char draft[PATH_MAX + 16];
    unsigned suffix = 0;
    getentropy(&suffix, sizeof suffix);
    snprintf(draft, sizeof draft, "%s.%08x", d.resolved, suffix);
    if (write_pieces(draft, O_CREAT | O_EXCL | flags, pieces, count) &&
        (!d.mode || chmod(draft, d.mode & ACCESSPERMS) == 0) && rename(draft, d.resolved) == 0)
        return JIT_OK;
    error_set(JIT_ERROR_SYSTEM, "cannot write %s: %m", path);
    unlink(draft);
    return JIT_ERROR_SYSTEM;
}

jit_status file_replace(const char *path, const slice *pieces, size_t count) {
    return replace(path, 0, pieces, count);
}

jit_status file_replace_durably(const char *path, slice contents) {
    return replace(path, O_DSYNC, &contents, 1);
}

jit_status file_check_replaceable(const char *path) {
    destination d = destination_of(path);
    if (!*path || S_ISDIR(d.mode))
        return fail(JIT_ERROR_ARGUMENT, "cannot write '%s': a file's name is needed", path);
    if (euidaccess(d.in_place ? path : dirname(d.resolved), W_OK) != 0)
        return fail(JIT_ERROR_SYSTEM, "cannot write %s: %m", path);
    return JIT_OK;
}

jit_status folder_create(const char *path) {
    char prefix[PATH_MAX];
    size_t size = strlen(path);
    if (size >= sizeof prefix)
        return fail(JIT_ERROR_ARGUMENT, "the folder name %.60s... is too long", path);
    for (size_t end = 1; end <= size; end++) {
        if (end < size && path[end] != '/')
            continue;
        snprintf(prefix, end + 1, "%s", path);
        if (mkdir(prefix, 0700) != 0 && errno != EEXIST)
            return fail(JIT_ERROR_SYSTEM, "cannot create the folder %s: %m", prefix);
    }
    return JIT_OK;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

void folder_remove(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void path_add_absolute(text *out, slice path) {
    char here[PATH_MAX];
    if (path.size && path.data[0] != '/' && getcwd(here, sizeof here))
        text_format(out, "%s/", here);
    text_append(out, path.data, path.size);
}

bool paths_are_one_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

jit_status path_check_trusted(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0)
        return fail(JIT_ERROR_SYSTEM, "cannot examine %s: %m", path);
    if (about.st_uid != geteuid() && about.st_uid != 0)
        return fail(JIT_ERROR_SYSTEM, "%s belongs to another user (uid %u)", path, about.st_uid);
    if (about.st_mode & (S_IWGRP | S_IWOTH))
        return fail(JIT_ERROR_SYSTEM, "other users can write to %s", path);
    return JIT_OK;
}
