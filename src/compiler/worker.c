#include "compiler/worker.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/library.h"
#include "base/settings.h"
#include "base/stamp.h"
#include "base/wait.h"
#include "build_config.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

// The largest kernel that the language allows takes well under this on a loaded machine.
static const double default_time_limit = 300;

enum {
    OUTPUT_SHOWN = 2000,      // bytes of a dead worker's last words
    SCRATCH_NEEDED = 8 << 20, // hipRTC unpacks the device library for each compile
};

jit_status worker_locate(const char *program, text *path) {
    if (program) {
        text_add(path, program);
        return text_status(path);
    }
    // Beside this code; where installing puts it; and, for a program that links statically, on
    // PATH.
    bool shared = false;
    const char *folder = own_folder(&shared);
    text places = {0};
    text_format(&places, "%s/hipjit-worker\n", folder);
    if (shared)
        text_format(&places, "%s/%s/hipjit-worker\n", folder, LIBRARY_TO_PROGRAMS);
    program_places("hipjit-worker", &places);
    char found[PATH_MAX];
    bool exists = program_find(text_slice(&places), found);
    text_free(&places);
    if (!exists)
        return fail(JIT_ERROR_COMPILE,
                    "hipjit-worker is neither in %s nor on PATH; set HIPJIT_WORKER to it", folder);
    text_add(path, found);
    return text_status(path);
}

// Variables such as HIPRTC_COMPILE_OPTIONS_APPEND change the code, so only these few pass.
static void choose_environment(char **chosen) {
    *chosen++ = "AMD_COMGR_CACHE=0"; // the compiler's own disk cache would leave files behind
    *chosen++ = "CUDA_CACHE_DISABLE=1";
    // Keeping freed memory, in huge pages, saves page faults: over a tenth of each compile.
    *chosen++ =
        "GLIBC_TUNABLES=glibc.malloc.top_pad=16777216:glibc.malloc.trim_threshold=134217728:"
        "glibc.malloc.mmap_threshold=33554432:glibc.malloc.tcache_count=1024:"
        "glibc.malloc.hugetlb=1";
    for (slice rest = slice_of("PATH= LD_LIBRARY_PATH="), name; slice_next(&rest, ' ', &name);)
        for (char **entry = environ; entry && *entry; entry++)
            if (strncmp(*entry, name.data, name.size) == 0) {
                *chosen++ = *entry;
                break;
            }
    *chosen = NULL;
}

static jit_status start_program(worker *w, const char *path) {
    char *arguments[] = {(char *)path, NULL}, *environment[8];
    choose_environment(environment);
    w->output = descriptor_lift(memfd_create("hipjit-worker output", MFD_CLOEXEC));
    if (w->output < 0 || !child_start(&w->process, path, arguments, environment, w->output)) {
        error_set(JIT_ERROR_COMPILE, "cannot start %s: %m", path);
        if (w->output >= 0)
            close(w->output);
        return JIT_ERROR_COMPILE;
    }
    if (w->niceness)
        setpriority(PRIO_PGRP, (id_t)w->process.pid, getpriority(PRIO_PROCESS, 0) + w->niceness);
    return JIT_OK;
}

static jit_status start(worker *w) {
    text path = {0};
    jit_status status = worker_locate(w->program, &path);
    if (status == JIT_OK)
        status = start_program(w, path.data);
    text_free(&path);
    return status;
}

// Gives the wait status.
static int finish(worker *w) {
    close(w->output);
    return child_stop(&w->process);
}

void worker_stop(worker *w) {
    if (w->process.pid)
        finish(w);
}

// An idle worker says nothing, so anything to read means that it has gone.
static bool is_usable(const worker *w) {
    struct pollfd watch = {.fd = w->process.socket, .events = POLLIN};
    return w->process.parent == getpid() && poll(&watch, 1, 0) == 0;
}

// Reports a worker that gave no reply. `retired` is set if it had only left for being idle.
static jit_status report_loss(worker *w, double time_limit, bool *retired) {
    bool timed_out = errno == ETIMEDOUT, interrupted = errno == ECANCELED;
    char words[OUTPUT_SHOWN + 1] = "";
    off_t size = lseek(w->output, 0, SEEK_END);
    if (pread(w->output, words, OUTPUT_SHOWN, MAX(size - OUTPUT_SHOWN, 0)) < 0)
        words[0] = '\0';
    int status = finish(w);
    if (interrupted)
        return fail_interrupted();
    slice said = slice_trim(slice_of(words));
    const char *join = said.size ? ":\n" : "";
    *retired = !timed_out && status == 0;
    if (timed_out)
        return fail(JIT_ERROR_COMPILE, "the compiler was stopped after %g seconds", time_limit);
    if (WIFSIGNALED(status))
        return fail(JIT_ERROR_COMPILE, "hipjit-worker was killed by SIG%s while compiling%s%.*s",
                    sigabbrev_np(WTERMSIG(status)) ?: "RT", join, SLICE_ARGS(said));
    return fail(JIT_ERROR_COMPILE, "hipjit-worker exited with status %d while compiling%s%.*s",
                WEXITSTATUS(status), join, SLICE_ARGS(said));
}

// Two releases of a compiler have libraries of the same names, so one process cannot hold both.
static jit_status prepare(worker *w, const compile_job *job) {
    uint64_t program = 0, library = hash_bytes(slice_of(job->compiler), 0) | 1;
    uint64_t *loaded =
        job->target.backend == BACKEND_CPU ? &program : &w->loaded[job->target.backend];
    if (w->process.pid && (!is_usable(w) || (*loaded && *loaded != library)))
        finish(w);
    if (!w->process.pid) {
        memset(w->loaded, 0, sizeof w->loaded);
        TRY(start(w));
    }
    *loaded = library;
    return JIT_OK;
}

static jit_status exchange(worker *w, const compile_job *job, text *request, compiled *result,
                           bool *retired) {
    TRY(prepare(w, job));
    double time_limit = w->time_limit > 0 ? w->time_limit : default_time_limit;
    double deadline = clock_now() + time_limit;
    text reply = {0};
    bool answered = message_send(w->process.socket, request, deadline) &&
                    message_receive(w->process.socket, &reply, MAX_WORKER_MESSAGE, deadline);
    jit_status status =
        answered ? job_read_reply(text_slice(&reply), result) : report_loss(w, time_limit, retired);
    text_free(&reply);
    return status;
}

// A compiler that runs out of room says so badly or not at all.
static void blame_full_folder(const char *folder) {
    struct statvfs disk;
    if (statvfs(folder, &disk) == 0 && disk.f_blocks &&
        disk.f_bavail * disk.f_frsize < SCRATCH_NEEDED)
        error_set(JIT_ERROR_COMPILE,
                  "the temporary folder %s is full, with %lu KiB free; make room or set TMPDIR\n%s",
                  folder, disk.f_bavail * disk.f_frsize / 1024, jit_last_error());
}

jit_status worker_compile(worker *w, const compile_job *job, compiled *result) {
    const char *temporary = environment_get("TMPDIR") ?: "/tmp";
    char scratch[PATH_MAX];
    unsigned long long random = 0;
    getentropy(&random, sizeof random);
    snprintf(scratch, sizeof scratch, "%s/hipjit-%016llx", temporary, random);

    compile_job placed = *job;
    placed.scratch = scratch;
    text request = {0};
    job_write(&placed, &request);
    bool retired = false;
    jit_status status =
        request.failed ? fail_memory() : exchange(w, job, &request, result, &retired);
    // A worker goes on using the libraries that it loaded, even after an upgrade replaces them.
    if (!stamp_is_current(text_slice(&result->stamp))) {
        compiled_free(result);
        worker_stop(w);
        retired = true;
    }
    if (retired)
        status = exchange(w, job, &request, result, &retired);
    if (status == JIT_ERROR_COMPILE && !result->is_unfit)
        blame_full_folder(temporary);
    if (status != JIT_OK)
        folder_remove(scratch);
    text_free(&request);
    return status;
}
