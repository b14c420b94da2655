#include "server/mappings.h"

#include "base/clock.h"
#include "server/job.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { KEPT_SECONDS = 5 };
static const size_t kept_bytes = (size_t)1 << 30; // beside those of the latest request
static const off_t max_file_bytes = (off_t)64 << 30;

static void unmap(mapping *slot) {
    munmap(slot->data, slot->size);
    *slot = (mapping){0};
}

void mappings_expire(mappings *m) {
    double now = clock_now();
    for (mapping *slot = m->slots; slot < m->slots + MAX_MAPPINGS; slot++)
        if (slot->data && now - slot->used > KEPT_SECONDS)
            unmap(slot);
}

// Leaves what was last used before `now` within its limit, and enough free slots for any request.
static void trim(mappings *m, double now) {
    for (;;) {
        size_t bytes = 0, count = 0;
        mapping *oldest = NULL;
        for (mapping *slot = m->slots; slot < m->slots + MAX_MAPPINGS; slot++) {
            count += slot->data != NULL;
            if (!slot->data || slot->used == now)
                continue;
            bytes += slot->size;
            oldest = oldest && oldest->used < slot->used ? oldest : slot;
        }
        if (!oldest || (bytes <= kept_bytes && count <= MAX_MAPPINGS - JIT_MAX_TENSORS))
            return;
        unmap(oldest);
    }
}

// A file that shrank under its mapping would end the executor with SIGBUS.
static jit_status check_file(int file, unsigned number, struct stat *about) {
    int seals = fcntl(file, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(file, about) != 0)
        return fail(JIT_ERROR_ARGUMENT, "memory %u is not a memfd sealed with F_SEAL_SHRINK",
                    number);
    if ((fcntl(file, F_GETFL) & O_ACCMODE) != O_RDWR)
        return fail(JIT_ERROR_ARGUMENT, "memory %u is not open for reading and writing", number);
    if (about->st_size == 0 || about->st_size > max_file_bytes)
        return fail(JIT_ERROR_ARGUMENT, "memory %u has %jd bytes; it must have from 1 to %jd",
                    number, (intmax_t)about->st_size, (intmax_t)max_file_bytes);
    return JIT_OK;
}

static jit_status get_one(mappings *m, int file, unsigned number, double now, mapping *mapped) {
    struct stat about;
    TRY(check_file(file, number, &about));
    size_t size = (size_t)about.st_size;
    mapping *chosen = m->slots;
    for (mapping *slot = m->slots; slot < m->slots + MAX_MAPPINGS; slot++) {
        if (!slot->data)
            chosen = slot;
        if (slot->inode == about.st_ino && slot->device == about.st_dev && slot->size == size) {
            chosen = slot;
            break;
        }
    }
    char *data = chosen->data ?: mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (data == MAP_FAILED)
        return fail(JIT_ERROR_SYSTEM, "cannot map memory %u: %m", number);
    *mapped = *chosen = (mapping){about.st_dev, about.st_ino, data, size, now};
    return JIT_OK;
}

jit_status mappings_get(mappings *m, const message_files *files, mapping *mapped) {
    double now = clock_now();
    jit_status status = JIT_OK;
    for (unsigned i = 0; status == JIT_OK && i < files->count; i++)
        status = get_one(m, files->files[i], i, now, &mapped[i]);
    trim(m, now);
    return status;
}

// Whether every element lies within `size` bytes. Nothing is read of a tensor with no elements.
static bool fits(const wire_tensor *t, int64_t element, size_t size) {
    for (uint32_t axis = 0; axis < t->rank; axis++)
        if (t->shape[axis] <= 0)
            return t->offset <= size;
    // Each sum is checked at once, so none comes near overflowing.
    __int128 lowest = t->offset, end = lowest + element;
    for (uint32_t axis = 0; axis < t->rank; axis++) {
        __int128 reach = (__int128)t->strides[axis] * (t->shape[axis] - 1);
        if (reach > (__int128)size || -reach > (__int128)size)
            return false;
        *(reach < 0 ? &lowest : &end) += reach * element;
    }
    return lowest >= 0 && end <= (__int128)size;
}

jit_status mappings_locate(const wire_tensor *t, unsigned number, const mapping *memory,
                           unsigned memory_count, jit_tensor *located) {
    jit_dtype dtype = JIT_NO_DTYPE;
    TRY(wire_dtype(t->dtype, &dtype));
    if (t->memory >= memory_count)
        return fail(JIT_ERROR_ARGUMENT, "tensor %u is in memory %u, but %u came with the request",
                    number, t->memory, memory_count);
    const mapping *home = &memory[t->memory];
    if (!fits(t, (int64_t)jit_dtype_size(dtype), home->size))
        return fail(JIT_ERROR_ARGUMENT, "tensor %u reaches outside its memory of %zu bytes", number,
                    home->size);
    *located = (jit_tensor){home->data + t->offset, dtype, (int)t->rank, t->shape, t->strides};
    return JIT_OK;
}
