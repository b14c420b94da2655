// The CPU back end: modules are shared objects, and a launch runs its blocks on threads.
#include "base/files.h"
#include "base/settings.h"
#include "device/cpu_threads.h"
#include "device/device.h"
#include "device/huge_pages.h"

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ALIGNMENT = 256, // as the GPU runtimes give
    MAX_THREADS = 256,
};

static device host;

static void describe_host(void) {
    host = (device){.backend = &cpu_backend, .name = "CPU", .units = usable_cpus()};
    target_parse(slice_of("cpu"), &host.target);
    // A short job has one thread, however many CPUs there are.
    host.lanes = host.target.family->tuning->lanes_per_unit;
}

static jit_status count(int *devices) {
    *devices = 1;
    return JIT_OK;
}

static jit_status enter(int ordinal, device_visit *visit) {
    (void)ordinal;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_host);
    *visit = (device_visit){.device = &host};
    return JIT_OK;
}

static jit_status alloc(const device *d, size_t bytes, void **memory) {
    (void)d;
    if (posix_memalign(memory, ALIGNMENT, bytes) != 0)
        return fail_memory();
    advise_huge_pages(*memory, bytes);
    return JIT_OK;
}

static jit_status release(const device *d, void *memory) {
    (void)d;
    free(memory);
    return JIT_OK;
}

static jit_status borrow(const device *d, size_t bytes, void *stream, void **memory) {
    (void)stream;
    return alloc(d, bytes, memory);
}

static void give_back(const device *d, void *memory, void *stream) {
    (void)stream;
    release(d, memory);
}

static jit_status copy(const device *d, void *to, const void *from, size_t bytes) {
    (void)d;
    memmove(to, from, bytes);
    return JIT_OK;
}

static jit_status sync_stream(const device *d, void *stream) {
    (void)d, (void)stream;
    return JIT_OK;
}

static bool is_capturing(const device *d, void *stream) {
    (void)d, (void)stream;
    return false;
}

// The loader takes two libraries with one name for the same, and descriptor numbers repeat. So each
// load spells the path differently, with the bits of the file's inode number as "./" and "/". A
// counter would not do: a process can hold two copies of this library.
static jit_status load(const device *d, slice code, void **module) {
    (void)d;
    struct stat about = {0};
    int file = memfd_create("hipjit kernel", MFD_CLOEXEC);
    if (file < 0)
        return fail(JIT_ERROR_SYSTEM, "cannot make a file in memory: %m");
    fstat(file, &about);
    text path = {0};
    text_add(&path, "/proc/self/fd/");
    for (ino_t serial = about.st_ino; serial; serial >>= 1)
        text_add(&path, serial & 1 ? "./" : "/");
    text_format(&path, "%d", file);

    jit_status status = text_status(&path);
    if (status == JIT_OK && !file_write_all(file, code))
        status = fail(JIT_ERROR_SYSTEM, "cannot write a file in memory: %m");
    if (status == JIT_OK && !(*module = dlopen(path.data, RTLD_NOW | RTLD_LOCAL)))
        status = fail(JIT_ERROR_DEVICE, "cannot load a CPU kernel: %s", dlerror());
    text_free(&path);
    close(file);
    return status;
}

static void unload(const device *d, void *module) {
    (void)d;
    dlclose(module);
}

static jit_status find_function(const device *d, void *module, const char *name,
                                unsigned shared_bytes, void **function) {
    (void)d, (void)shared_bytes;
    *function = dlsym(module, name);
    return *function ? JIT_OK : fail(JIT_ERROR_DEVICE, "no kernel named '%s' in the module", name);
}

// Each thread starts on a range of its own, so that it finds its data in its cache again, and no
// two wait for the same fresh page.
typedef struct {
    _Alignas(64) atomic_uint next;
    unsigned end;
} block_range;

typedef struct {
    const device_launch *launch;
    unsigned threads, batch;
    char *shared; // `shared_size` bytes for each thread
    size_t shared_size;
    block_range *ranges;
} grid_run;

// A thread goes on to the others' ranges, so one that is late or slow holds up little. No block is
// run twice, whoever calls this and however often.
static void run_blocks(int64_t thread, int64_t end, void *job) {
    (void)end;
    const grid_run *run = job;
    void (*kernel)(const void *, unsigned, char *);
    *(void **)&kernel = run->launch->function;
    char *shared = run->shared ? run->shared + (size_t)thread * run->shared_size : NULL;
    // The host may flush denormals, round another way or trap.
    femode_t host_mode;
    fegetmode(&host_mode);
    fesetmode(FE_DFL_MODE);
    for (unsigned i = 0, at = (unsigned)thread; i < run->threads; i++, at++) {
        block_range *range = &run->ranges[at < run->threads ? at : at - run->threads];
        while (range->next < range->end) {
            unsigned first = atomic_fetch_add(&range->next, run->batch);
            for (unsigned block = first; block < MIN(first + run->batch, range->end); block++)
                kernel(run->launch->arguments[0], block, shared);
        }
    }
    fesetmode(&host_mode);
}

static jit_status launch(const device *d, const device_launch *l) {
    block_range ranges[MAX_THREADS];
    grid_run run = {l, .shared_size = roundup((size_t)l->shared_bytes, ALIGNMENT), ranges};
    uint64_t blocks = l->grid[0], most = MIN(MIN(d->units, MAX_THREADS), blocks);
    uint64_t worth = cpu_threads_worth(l->elements, d->target.family->tuning->elements_per_thread);
    run.threads = (unsigned)MAX(MIN(worth, most), 1);
    run.batch = (unsigned)(run.threads == 1 ? blocks : howmany(blocks, 16 * (uint64_t)run.threads));
    for (unsigned i = 0; i < run.threads; i++) {
        atomic_init(&ranges[i].next, i ? ranges[i - 1].end : 0);
        ranges[i].end = (unsigned)(blocks * (i + 1) / run.threads);
    }
    if (l->shared_bytes)
        TRY(alloc(d, run.threads * run.shared_size, (void **)&run.shared));
    cpu_threads_run(run.threads, run_blocks, &run);
    free(run.shared);
    return JIT_OK;
}

const backend cpu_backend = {.count = count,
                             .enter = enter,
                             .alloc = alloc,
                             .release = release,
                             .borrow = borrow,
                             .give_back = give_back,
                             .copy = copy,
                             .sync = sync_stream,
                             .is_capturing = is_capturing,
                             .load = load,
                             .unload = unload,
                             .function = find_function,
                             .launch = launch};
