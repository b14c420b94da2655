#include "hip_double.h"
#include "misuse.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)

enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    NOT_FOUND = 500,
    CAPTURE_IMPLICIT = 906,
};

hip_double state = {.device_count = 2, .arch = {"gfx90a:sramecc+:xnack-", "gfx1030"}};
static _Thread_local int current, last_error, capture_mode;

// As in ROCm 7, a later success does not clear it.
static int failure(int error) {
    return last_error = error;
}

#define FAIL_IF_ASKED(error)                                                                       \
    if (state.failing && strcmp(state.failing, __func__) == 0)                                     \
    return failure(error)

// The capture is taken to be in the global mode, so only a thread in the relaxed one is exempt.
#define FAIL_IF_CAPTURING()                                                                        \
    if (state.capturing && capture_mode != 2)                                                      \
    misuse("a capture was spoilt")

typedef struct {
    int device;
    const char *code; // the real runtime keeps this pointer too
    size_t size;
    char names[8][64];
    int name_count;
} module;

const char *hipGetErrorString(int error) {
    return error == NO_DEVICE       ? "no ROCm-capable device is detected"
           : error == OUT_OF_MEMORY ? "out of memory"
                                    : "invalid argument";
}

int hipGetLastError(void) {
    int error = last_error;
    last_error = 0;
    return error;
}

int hipThreadExchangeStreamCaptureMode(int *mode) {
    int wanted = *mode;
    *mode = capture_mode;
    capture_mode = wanted;
    return 0;
}

int hipInit(unsigned flags) {
    return flags ? INVALID_VALUE : 0;
}

int hipGetDeviceCount(int *count) {
    *count = state.device_count;
    return *count ? 0 : failure(NO_DEVICE);
}

int hipGetDevice(int *device) {
    *device = current;
    return 0;
}

int hipSetDevice(int device) {
    if (device < 0 || device >= state.device_count)
        return INVALID_DEVICE;
    current = device;
    return 0;
}

int hipDeviceGetName(char *name, int size, int device) {
    snprintf(name, (size_t)size, "Double %d", device);
    return 0;
}

int hipDeviceGetAttribute(int *value, int attribute, int device) {
    *value = 104 + device;
    return attribute == 63 ? 0 : INVALID_VALUE;
}

// Everything but the name is filled, so that reading at the other layout's offset finds rubbish.
static int fill_properties(char *properties, size_t size, size_t arch_offset, int device) {
    memset(properties, 'z', size);
    snprintf(properties + arch_offset, 256, "%s", state.arch[device]);
    return 0;
}

int hipGetDeviceProperties(void *properties, int device) {
    return fill_properties(properties, 792, 396, device);
}

#ifdef ROCM_6
int hipGetDevicePropertiesR0600(void *properties, int device) {
    FAIL_IF_ASKED(INVALID_VALUE);
    return fill_properties(properties, 1472, 1160, device);
}
#endif

// The first free one is taken, so an address soon comes back, as real ones do.
static struct allocation {
    _Alignas(256) char bytes[1 << 18];
    unsigned id; // zero while it is free
} heap[8];

int hipMalloc(void **memory, size_t bytes) {
    FAIL_IF_ASKED(OUT_OF_MEMORY);
    FAIL_IF_CAPTURING();
    for (size_t i = 0; i < sizeof heap / sizeof *heap && bytes <= sizeof heap->bytes; i++)
        if (!heap[i].id) {
            heap[i].id = (unsigned)++state.allocations;
            *memory = &heap[i];
            return 0;
        }
    return failure(OUT_OF_MEMORY);
}

int hipFree(struct allocation *memory) {
    FAIL_IF_CAPTURING();
    if (!memory->id)
        misuse("memory was freed twice");
    memory->id = 0;
    state.frees++;
    return 0;
}

int hipMallocAsync(void **memory, size_t bytes, void *stream) {
    static _Alignas(256) char pool[1];
    if (state.capturing && stream == state.capturing)
        misuse("a graph was given a node that allocates");
    *memory = pool;
    state.borrowed_bytes = bytes;
    state.borrowed_on = stream;
    return 0;
}

int hipFreeAsync(void *memory, void *stream) {
    if (!memory || !state.borrowed_bytes || stream != state.borrowed_on)
        misuse("memory was given back that was not borrowed on this stream");
    state.borrowed_bytes = 0;
    state.given_back++;
    return 0;
}

int hipDeviceGetDefaultMemPool(uint64_t **pool, int device) {
    (void)device;
    *pool = &state.pool_keeps;
    return 0;
}

int hipMemPoolGetAttribute(const uint64_t *pool, int attribute, uint64_t *value) {
    *value = *pool;
    return attribute == 4 ? 0 : failure(INVALID_VALUE);
}

int hipMemPoolSetAttribute(uint64_t *pool, int attribute, const uint64_t *value) {
    *pool = *value;
    return attribute == 4 ? 0 : failure(INVALID_VALUE);
}

int hipPointerGetAttribute(unsigned *id, int attribute, const struct allocation *memory) {
    state.pointer_queries++;
    *id = memory->id;
    return attribute == 7 && *id ? 0 : failure(INVALID_VALUE);
}

// Modules stay loaded.
int hipDeviceReset(void) {
    for (size_t i = 0; i < sizeof heap / sizeof *heap; i++)
        heap[i].id = 0;
    return 0;
}

int hipMemcpyAsync(void *to, const void *from, size_t bytes, int kind, void *stream) {
    if (!stream && state.capturing && state.capture_blocks)
        misuse("the default stream was used while a blocking one was captured");
    state.copies++;
    memcpy(to, from, bytes);
    return kind == 4 ? 0 : INVALID_VALUE;
}

int hipStreamSynchronize(void *stream) {
    FAIL_IF_ASKED(INVALID_VALUE);
    FAIL_IF_CAPTURING();
    state.syncs++;
    return stream && stream == state.capturing;
}

int hipStreamIsCapturing(void *stream, int *status) {
    if (!stream && state.capturing && state.capture_blocks)
        return failure(CAPTURE_IMPLICIT);
    *status = stream && stream == state.capturing;
    return 0;
}

int hipStreamGetCaptureInfo_v2(void *stream, int *status, unsigned long long *id, void **graph) {
    int error = hipStreamIsCapturing(stream, status);
    if (!error && *status)
        *id = state.capture_id, *graph = &state.capture_id;
    return error;
}

int hipRuntimeGetVersion(int *version) {
#ifdef ROCM_6
    *version = 60200000;
#else
    *version = 50700000;
#endif
    return 0;
}

#ifdef ROCM_6
int hipUserObjectCreate(void **object, void *owned, void (*destructor)(void *), unsigned count,
                        unsigned flags) {
    *object = state.owned = owned;
    state.destructor = destructor;
    return count == 1 && flags == 1 ? 0 : failure(INVALID_VALUE);
}

int hipGraphRetainUserObject(void *graph, void *object, unsigned count, unsigned flags) {
    bool is_moved = graph == &state.capture_id && object == state.owned && count == 1 && flags == 1;
    return is_moved ? 0 : failure(INVALID_VALUE);
}
#endif

int hipModuleLoadData(module **loaded, const void *code) {
    FAIL_IF_ASKED(INVALID_VALUE);
    const Elf64_Ehdr *elf = code;
    if (memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 || elf->e_machine != EM_AMDGPU)
        return INVALID_VALUE;
    *loaded = calloc(1, sizeof **loaded);
    **loaded = (module){current, code, elf->e_shoff};
    const char *target = memmem(code, elf->e_shoff, "amdhsa--gfx", 11) + strlen("amdhsa--");
    snprintf(state.loaded_for[current], sizeof state.loaded_for[current], "%.*s",
             (int)strspn(target, "gfx0123456789a"), target);
    state.loads[current]++;
    return 0;
}

int hipModuleUnload(module *m) {
    FAIL_IF_CAPTURING();
    if (memcmp(m->code, ELFMAG, SELFMAG) != 0)
        misuse("the code was freed before its module");
    state.unloads++;
    free(m);
    return 0;
}

// A function's handle is its name within the module.
int hipModuleGetFunction(void **function, module *m, const char *name) {
    if (m->device != current)
        misuse("a function was looked up under another device");
    if (!memmem(m->code, m->size, name, strlen(name) + 1))
        return failure(NOT_FOUND);
    *function = m->names[m->name_count++];
    snprintf(*function, sizeof m->names[0], "%d%s", m->device, name);
    return 0;
}

int hipModuleLaunchKernel(const char *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, void *stream, void **arguments, void **extra) {
    FAIL_IF_ASKED(INVALID_VALUE);
    unsigned long long block = 1ULL * block_x * block_y * block_z,
                       lanes = block * grid_x * grid_y * grid_z;
    if (lanes == 0 || lanes >> 32 || block > 1024 || shared_bytes > 64 * 1024 || extra)
        return INVALID_VALUE;
    if (function[0] - '0' != current)
        misuse("a kernel was launched on another device");
    double_launch *l = &state.launches[state.launch_count++ % DOUBLE_LAUNCHES];
    *l = (double_launch){current, "", grid_x, block_x, shared_bytes, stream};
    snprintf(l->function, sizeof l->function, "%s", function + 1);
    memcpy(l->arguments, arguments[0], 6 * sizeof *l->arguments);
    return 0;
}
