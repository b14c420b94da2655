// The system's C compiler, which makes a shared object for the CPU back end.
#include "base/files.h"
#include "base/stamp.h"
#include "compiler/toolchain.h"
#include "compiler/worker/compilers.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    char source[PATH_MAX], object[PATH_MAX], log[PATH_MAX];
} job_files;

static jit_status run(const char **arguments, const job_files *paths, int *exit_status) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    // On standard input, the source has no name that could end up in the object.
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, paths->source, O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, paths->log, O_WRONLY | O_CREAT, 0600);
    pid_t compiler = 0;
    errno = posix_spawn(&compiler, arguments[0], &files, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    if (errno || TEMP_FAILURE_RETRY(waitpid(compiler, exit_status, 0)) < 0)
        return fail(JIT_ERROR_COMPILE, "cannot run the C compiler '%s': %m; %s", arguments[0],
                    toolchain_searches[BACKEND_CPU].advice);
    return JIT_OK;
}

static jit_status report_failure(const compile_job *job, const job_files *paths) {
    text log = {0};
    file_read(paths->log, MAX_WORKER_MESSAGE, &log);
    error_set(JIT_ERROR_COMPILE, "%s failed for %s:\n%s", job->compiler, job->target.name,
              text_string(&log));
    text_free(&log);
    return JIT_ERROR_COMPILE;
}

jit_status compile_with_cc(const compile_job *job, arena *a, compiled *result) {
    job_files paths;
    snprintf(paths.source, sizeof paths.source, "%s/kernel.c", job->scratch);
    snprintf(paths.object, sizeof paths.object, "%s/kernel.so", job->scratch);
    snprintf(paths.log, sizeof paths.log, "%s/log", job->scratch);
    slice source = slice_of(job->source);
    if (file_replace(paths.source, &source, 1) != JIT_OK)
        return fail(JIT_ERROR_COMPILE, "%s", jit_last_error());

    char architecture[80];
    snprintf(architecture, sizeof architecture, "-march=%s", job->target.name);
    const char *fixed[] = {architecture,    "-shared", "-fPIC", "-pipe",
                           "-nostartfiles", "-xc",     "-",     "-o",
                           paths.object,    "-lm",     NULL};
    const char **arguments =
        arena_alloc(a, (1 + job->option_count) * sizeof *arguments + sizeof fixed);
    if (!arguments)
        return fail_memory();
    size_t count = 0;
    arguments[count++] = job->compiler;
    for (size_t i = 0; i < job->option_count; i++)
        arguments[count++] = job->options[i];
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        arguments[count++] = fixed[i];

    stamp_add(&result->stamp, job->compiler);
    int exit_status = 0;
    TRY(run(arguments, &paths, &exit_status));
    return exit_status ? report_failure(job, &paths)
                       : file_read(paths.object, MAX_WORKER_MESSAGE / 2, &result->code);
}
