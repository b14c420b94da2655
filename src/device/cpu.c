// The CPU back end: modules are shared objects, and a launch runs its blocks on threads.
#include "base/files.h"
#include "base/settings.h"
#include "device/device.h"

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ALIGNMENT = 256, // as the GPU runtimes give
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
    return posix_memalign(memory, ALIGNMENT, bytes) == 0 ? JIT_OK : fail_memory();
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

typedef struct {
    const device_launch *launch;
    unsigned threads, batch;
    char *shared; // `shared_size` bytes for each thread
    size_t shared_size;
    atomic_uint next_block;
} grid_run;

typedef struct {
    grid_run *run;
    unsigned number;
} grid_thread;

static void run_blocks(grid_run *run, unsigned thread) {
    void (*kernel)(const void *, unsigned, char *);
    *(void **)&kernel = run->launch->function;
    char *shared = run->shared ? run->shared + thread * run->shared_size : NULL;
    unsigned blocks = run->launch->grid[0];
    for (unsigned first; (first = atomic_fetch_add(&run->next_block, run->batch)) < blocks;)
        for (unsigned block = first; block < MIN(first + run->batch, blocks); block++)
            kernel(run->launch->arguments[0], block, shared);
}

// Threads start as a binary tree, so that many are at work soon, and none outlives the launch:
// there is no pool to repair after a fork. One that fails to start leaves its blocks to the others.
static void *run_thread(void *self) {
    const grid_thread *thread = self;
    grid_thread children[2];
    pthread_t started[2];
    unsigned count = 0;
    for (unsigned n = 2 * thread->number + 1;
         n <= 2 * thread->number + 2 && n < thread->run->threads; n++) {
        children[count] = (grid_thread){thread->run, n};
        pthread_attr_t attributes;
        sigset_t all;
        sigfillset(&all);
        pthread_attr_init(&attributes);
        pthread_attr_setsigmask_np(&attributes, &all);
        count += pthread_create(&started[count], &attributes, run_thread, &children[count]) == 0;
        pthread_attr_destroy(&attributes);
    }
    run_blocks(thread->run, thread->number);
    while (count)
        pthread_join(started[--count], NULL);
    return NULL;
}

static jit_status launch(const device *d, const device_launch *l) {
    grid_run run = {.launch = l, .shared_size = roundup((size_t)l->shared_bytes, ALIGNMENT)};
    uint64_t worth = l->elements / d->target.family->tuning->elements_per_thread;
    run.threads = (unsigned)MAX(MIN(worth, MIN(d->units, l->grid[0])), 1);
    run.batch = howmany(l->grid[0], 16 * run.threads);
    if (l->shared_bytes)
        TRY(alloc(d, run.threads * run.shared_size, (void **)&run.shared));
    // The host may flush denormals, round another way or trap. New threads inherit what is set
    // here.
    femode_t host_mode;
    fegetmode(&host_mode);
    fesetmode(FE_DFL_MODE);
    run_thread(&(grid_thread){&run, 0});
    fesetmode(&host_mode);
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
