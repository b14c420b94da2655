// hipjit-worker: reads compile jobs from the socket on its standard input, and answers each.
#include "base/clock.h"
#include "base/files.h"
#include "compiler/worker/compilers.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// A loaded compiler holds about 100 MB, and a new worker costs about 20 ms.
enum { IDLE_SECONDS = 30, TRANSFER_SECONDS = 60 };

static pthread_mutex_t scratch_lock = PTHREAD_MUTEX_INITIALIZER;
static char scratch[PATH_MAX]; // empty between jobs

// The second half of leaving in mid-compile: see watch_host().
static int clean_up(const char *folder) {
    signal(SIGTERM, SIG_IGN);
    if (getpgrp() == getpid())
        kill(0, SIGTERM);
    while (wait(NULL) > 0)
        continue;
    folder_remove(folder);
    return 0;
}

// Ends the worker when its host has gone. A child that the host forked may still hold the socket
// open, so the parent is checked too. The compiler cannot be interrupted, and would go on making
// files while they were being removed; exec ends its thread first.
static void *watch_host(void *unused) {
    pid_t host = getppid();
    struct pollfd hang_up = {.fd = STDIN_FILENO, .events = POLLRDHUP};
    while (poll(&hang_up, 1, 500) <= 0 && getppid() == host)
        continue;
    pthread_mutex_lock(&scratch_lock);
    if (scratch[0])
        execl("/proc/self/exe", "hipjit-worker", "--clean-up", scratch, NULL);
    _exit(0);
    return unused;
}

static jit_status enter_scratch(const char *folder) {
    pthread_mutex_lock(&scratch_lock);
    bool made = mkdir(folder, 0700) == 0 && setenv("TMPDIR", folder, 1) == 0;
    if (made)
        snprintf(scratch, sizeof scratch, "%s", folder);
    pthread_mutex_unlock(&scratch_lock);
    if (made)
        return JIT_OK;
    return fail(JIT_ERROR_COMPILE,
                "cannot use the temporary folder %.*s: %m; set TMPDIR to one that works",
                (int)(strrchr(folder, '/') - folder), folder);
}

static void leave_scratch(void) {
    pthread_mutex_lock(&scratch_lock);
    folder_remove(scratch);
    scratch[0] = '\0';
    pthread_mutex_unlock(&scratch_lock);
}

static jit_status run_job(slice request, arena *a, compiled *result) {
    compile_job job;
    TRY(job_read(request, a, &job));
    TRY(enter_scratch(job.scratch));
    jit_status status = job.target.backend == BACKEND_CPU ? compile_with_cc(&job, a, result)
                                                          : compile_with_rtc(&job, a, result);
    leave_scratch();
    return status;
}

static bool serve_one(text *message) {
    struct pollfd request = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&request, 1, IDLE_SECONDS * 1000) == 0 ||
        !message_receive(STDIN_FILENO, message, MAX_WORKER_MESSAGE, clock_now() + TRANSFER_SECONDS))
        return false;
    forget_output();

    arena a = {0};
    compiled result = {0};
    job_write_reply(run_job(text_slice(message), &a, &result), &result, message);
    compiled_free(&result);
    arena_free(&a);
    return message_send(STDIN_FILENO, message, clock_now() + TRANSFER_SECONDS);
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "--clean-up") == 0)
        return clean_up(argv[2]);
    struct stat input;
    if (argc != 1 || fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs("hipjit-worker is started by the hipjit library, not by hand\n", stderr);
        return 2;
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_CHILD_SUBREAPER, 1); // so that clean_up() can wait for the children of cc too
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, watch_host, NULL) != 0)
        return 1;
    text message = {0};
    while (serve_one(&message))
        continue;
    _exit(0); // a compiler's own teardown is slow, and not always sound
}
