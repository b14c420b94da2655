#include "client/region.h"

#include "base/descriptor.h"
#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

// With an address, the new file takes over that mapping and its contents.
static jit_status map_new_file(region *r, char *address, size_t size) {
    int file = descriptor_lift(memfd_create("hipjit memory", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    bool ready = file >= 0 && ftruncate(file, (off_t)size) == 0 &&
                 (!address || file_write_all(file, (slice){address, size})) &&
                 fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
    char *data = ready ? mmap(address, size, PROT_READ | PROT_WRITE,
                              MAP_SHARED | (address ? MAP_FIXED : 0), file, 0)
                       : MAP_FAILED;
    if (data != MAP_FAILED) {
        *r = (region){data, size, file};
        return JIT_OK;
    }
    error_set(JIT_ERROR_SYSTEM, "cannot make %zu bytes of shared memory: %m", size);
    if (file >= 0)
        close(file);
    return JIT_ERROR_SYSTEM;
}

jit_status region_create(region *r, size_t size) {
    return map_new_file(r, NULL, size);
}

jit_status region_withdraw(region *r) {
    int old = r->file;
    TRY(map_new_file(r, r->data, r->size));
    close(old);
    return JIT_OK;
}

void region_free(region *r) {
    if (r->data) {
        munmap(r->data, r->size);
        close(r->file);
    }
    *r = (region){0};
}
