// A user's source is compiled in the job's empty scratch folder, and may read no file outside it
// but the HIP headers of the compiler's own installation.
#include "compiler/worker/user_source.h"

#include "base/files.h"
#include "base/stamp.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEPENDENCIES "dependencies"
#define INSTALLED "installed" // holds only a link to the installation's folder of HIP headers

// They are beside the library's folder, or beside its parent where that folder is named for the
// platform, as on Debian. `headers` has room for PATH_MAX.
static void locate_installed_headers(const char *library, char *headers) {
    text folder = {0};
    path_add_absolute(&folder, (slice){library, (size_t)(basename(library) - library)});
    bool is_nested = fnmatch("*-linux-gnu/", text_string(&folder), 0) == 0;
    snprintf(headers, PATH_MAX, "%s%s../include/hip", text_string(&folder), is_nested ? "../" : "");
    text_free(&folder);
}

// The folder is stamped even if it is missing, since a source may ask whether a header exists.
static jit_status link_installed_headers(const char *headers, text *stamp) {
    stamp_add(stamp, headers);
    if (mkdir(INSTALLED, 0700) == 0 && symlink(headers, INSTALLED "/hip") == 0)
        return JIT_OK;
    return fail(JIT_ERROR_COMPILE, "cannot link to %s: %m", headers);
}

static bool stamp_if_installed(slice file, const char *headers, text *stamp) {
    size_t prefix = strlen(INSTALLED "/hip/");
    if (strncmp(file.data, INSTALLED "/hip/", prefix) != 0)
        return false;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%.*s", headers, (int)(file.size - prefix), file.data + prefix);
    stamp_add(stamp, path);
    return true;
}

// Some builds of comgr add ROCm's own include folder whatever they are told, so clang is asked what
// it read. Each file is in make's syntax: ended by a blank that has no backslash before it.
static jit_status check_dependencies(const char *scratch, const char *headers, text *stamp) {
    text list = {0};
    jit_status status = file_read(DEPENDENCIES, MAX_WORKER_MESSAGE, &list);
    const char *own = strrchr(scratch, '/'), *at = strstr(text_string(&list), ": ") ?: ":";
    for (at++; status == JIT_OK && *(at += strspn(at, " \\\n"));) {
        size_t size = 1;
        while (at[size] && at[size] != '\n' && (at[size] != ' ' || at[size - 1] == '\\'))
            size++;
        if (!memmem(at, size, own, strlen(own)) &&
            !stamp_if_installed((slice){at, size}, headers, stamp))
            status = fail(JIT_ERROR_COMPILE,
                          "'%.*s' was read from disk; pass the file's text as a named header",
                          (int)size, at);
        at += size;
    }
    text_free(&list);
    return status;
}

// By the kernel's descriptor on AMD, and by its section on NVIDIA.
static jit_status check_entry(const compile_job *job, const text *code) {
    text symbol = {0};
    text_format(&symbol, job->target.backend == BACKEND_HIP ? "%s.kd" : ".text.%s",
                job->user_entry);
    bool found = memmem(code->data, code->size, text_string(&symbol), symbol.size + 1);
    text_free(&symbol);
    if (found)
        return JIT_OK;
    return fail(JIT_ERROR_COMPILE,
                "the source has no kernel named '%s'; declare it extern \"C\" __global__",
                job->user_entry);
}

// hipRTC's own files are at SCRATCH/comgr-ID/FOLDER/NAME. Only the name means anything to a user.
static void hide_scratch(const char *scratch) {
    text message = {0};
    const char *rest = jit_last_error();
    for (const char *path; (path = strstr(rest, scratch));) {
        text_append(&message, rest, (size_t)(path - rest));
        rest = path + strlen(scratch);
        for (int folders = 0; folders < 2 && *rest == '/'; folders++)
            rest += 1 + strcspn(rest + 1, "/\n");
        rest += *rest == '/';
    }
    text_add(&message, rest);
    error_set(jit_last_status(), "%s", text_string(&message));
    text_free(&message);
}

static jit_status compile_here(const compile_job *job, rtc_compile *compile, const char *headers,
                               arena *a, compiled *result) {
    // The front end's own options: the driver of LLVM 21 ignores -MD here.
    static const char *const listing[] = {
        "-Xclang", "-dependency-file", "-Xclang", DEPENDENCIES, "-Xclang", "-MT", "-Xclang", "code",
        "-Xclang", "-sys-header-deps", "-I",      INSTALLED};
    bool hip = job->target.backend == BACKEND_HIP;
    const char **options = arena_alloc(a, job->option_count * sizeof *options + sizeof listing);
    if (!options)
        return fail_memory();
    memcpy(options, job->options, job->option_count * sizeof *options);
    memcpy(options + job->option_count, listing, sizeof listing);
    compile_job listed = *job;
    listed.options = options;
    listed.option_count += hip ? COUNT_OF(listing) : 0;
    TRY(hip ? link_installed_headers(headers, &result->stamp) : JIT_OK);
    TRY(compile(&listed, a, &result->code));
    TRY(hip ? check_dependencies(job->scratch, headers, &result->stamp) : JIT_OK);
    return check_entry(job, &result->code);
}

jit_status compile_user_source(const compile_job *job, rtc_compile *compile, const char *library,
                               arena *a, compiled *result) {
    char scratch[PATH_MAX], headers[PATH_MAX];
    locate_installed_headers(library, headers);
    int before = open(".", O_PATH | O_CLOEXEC);
    if (!realpath(job->scratch, scratch) || setenv("TMPDIR", scratch, 1) != 0 || chdir(scratch)) {
        error_set(JIT_ERROR_COMPILE, "cannot enter %s: %m", job->scratch);
        close(before);
        return JIT_ERROR_COMPILE;
    }
    jit_status status = compile_here(job, compile, headers, a, result);
    if (status != JIT_OK)
        hide_scratch(scratch);
    // A working folder that this user may not enter is of no use to later jobs either.
    if (fchdir(before) != 0 && chdir("/") != 0)
        status = fail(JIT_ERROR_COMPILE, "cannot leave %s: %m", scratch);
    close(before);
    return status;
}
