#include "client/region.h"

#include "base/descriptor.h"
#include "base/size_limit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

jit_status region_create(region *r, size_t size) {
    int file = descriptor_lift(memfd_create("hipjit memory", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    size_limit limit = size_limit_enter();
    bool ready = file >= 0 && ftruncate(file, (off_t)size) == 0 &&
                 fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
    size_limit_leave(limit);
    char *data = ready ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    if (data != MAP_FAILED) {
        *r = (region){data, size, file};
        return JIT_OK;
    }
    error_set(JIT_ERROR_SYSTEM, "cannot make %zu bytes of shared memory: %m", size);
    if (file >= 0)
        close(file);
    return JIT_ERROR_SYSTEM;
}

jit_status region_mark_in_use(int file) {
    if (fcntl(file, F_SETLK, &(struct flock){.l_type = F_RDLCK}) != 0)
        return fail(JIT_ERROR_SYSTEM, "cannot lock the memory: %m");
    return JIT_OK;
}

bool region_is_in_use(const region *r) {
    struct flock mark = {.l_type = F_WRLCK};
    return fcntl(r->file, F_GETLK, &mark) != 0 || mark.l_type != F_UNLCK;
}

// A write that changes nothing, whatever other threads store there meanwhile. An atomic add of zero
// would not do: a compiler may turn that into a read.
__attribute__((no_sanitize("thread"))) static void rewrite(char *byte) {
    char seen = 0;
    while (
        !__atomic_compare_exchange_n(byte, &seen, seen, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

// Copying the contents would lose a store that came between the copy and the new mapping. A private
// mapping of the same file replaces the shared one in one step, and the kernel then copies each
// page at its first write.
jit_status region_withdraw(region *r, size_t first, size_t end) {
    if (!r->is_withdrawn && mmap(r->data, r->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
                                 r->file, 0) == MAP_FAILED)
        return fail(JIT_ERROR_SYSTEM, "cannot take back memory from the daemon: %m");
    r->is_withdrawn = true;
    size_t page = (size_t)getpagesize();
    for (size_t at = first; at < end; at = roundup(at + 1, page))
        rewrite(&r->data[at]);
    return JIT_OK;
}

void region_free(region *r) {
    if (r->data) {
        munmap(r->data, r->size);
        close(r->file);
    }
    *r = (region){0};
}
