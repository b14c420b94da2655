#include "deploy/record.h"

#include "base/files.h"
#include "base/lines.h"
#include "base/lock.h"
#include "deploy/manifest.h"
#include "deploy/manifest_line.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCK_WAIT_MILLISECONDS = 1000 };

jit_status recorder_init(recorder *r, const settings *s, arena *a) {
    *r = (recorder){0};
    if (!s->named.record)
        return JIT_OK;
    text path = {0};
    path_add_absolute(&path, slice_of(s->named.record));
    r->path = path.failed ? NULL : arena_copy(a, text_slice(&path));
    text_free(&path);
    return r->path ? JIT_OK : fail_memory();
}

void recorder_free(recorder *r) {
    arena_free(&r->memory);
    *r = (recorder){.path = r->path};
}

// The lock only keeps a line from being written twice, so one that is never released is done
// without: each line is a single write at the end of the file.
static void lock_briefly(int file) {
    for (int waited = 0; waited < LOCK_WAIT_MILLISECONDS; waited++) {
        if (flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return;
        usleep(1000);
    }
}

// Takes in what has been added since the last look. A last line that has no ending is left unread.
static bool catch_up(recorder *r, int file, const struct stat *about) {
    if (about->st_ino != r->inode || about->st_size < r->read)
        recorder_free(r);
    r->inode = about->st_ino;
    size_t size = (size_t)(about->st_size - r->read);
    if (!size)
        return true;
    if (about->st_size > MAX_MANIFEST_BYTES) {
        errno = EFBIG;
        return false;
    }
    char *added = arena_alloc(&r->memory, size);
    if (!added || pread(file, added, size, r->read) < 0)
        return false;
    if (memchr(added, '\0',
               size)) { // it is some other file, such as a pack, and a line would harm it
        errno = EILSEQ;
        return false;
    }
    for (slice rest = {added, size}, line; slice_next_line(&rest, &line);)
        if (!map_put(&r->lines, &r->memory, slice_trim(without_byte_order_mark(line)), 0, r))
            return false;
    const char *last_ending = memrchr(added, '\n', size);
    r->read += last_ending ? last_ending + 1 - added : 0;
    return true;
}

// `line` has a line ending on each side. The first is written only if the file lacks its last.
static bool append(recorder *r, int file, slice line) {
    struct stat about;
    lock_briefly(file);
    if (fstat(file, &about) != 0 || !catch_up(r, file, &about))
        return false;
    if (map_get(&r->lines, slice_trim(line), 0))
        return true;
    size_t skipped = r->read == about.st_size;
    if (file_write_all(file, (slice){line.data + skipped, line.size - skipped}))
        return true;
    // Half a line might read as another kernel.
    int cause = errno;
    errno = ftruncate(file, about.st_size) == 0 ? cause : errno;
    return false;
}

static jit_status record(recorder *r, text *line) {
    text_add(line, "\n");
    jit_status status = text_status(line);
    lock_take(LOCK_STORE);
    int file = status ? -1 : open(r->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (status == JIT_OK && (file < 0 || !append(r, file, text_slice(line))))
        status = fail(JIT_ERROR_SYSTEM, "cannot add to %s, which HIPJIT_RECORD names: %s", r->path,
                      errno == EILSEQ ? "it is not a manifest" : strerror(errno));
    if (file >= 0)
        close(file);
    lock_drop(LOCK_STORE);
    text_free(line);
    return status;
}

jit_status record_kernel(recorder *r, slice kernel, jit_dtype dtype) {
    if (!r->path)
        return JIT_OK;
    text line = {0}, terminated = {0};
    text_append(&terminated, kernel.data, kernel.size);
    text_add(&line, "\n");
    line_write_kernel(&line, text_string(&terminated), dtype);
    line.failed |= terminated.failed;
    text_free(&terminated);
    return record(r, &line);
}

jit_status record_source(recorder *r, const jit_source_code *code) {
    if (!r->path)
        return JIT_OK;
    text line = {0};
    text_add(&line, "\n");
    line_write_source(&line, code);
    return record(r, &line);
}
