// hipRTC and NVRTC.
#include "base/library.h"
#include "base/stamp.h"
#include "compiler/rtc_symbols.h"
#include "compiler/toolchain.h"
#include "compiler/worker/compilers.h"
#include "compiler/worker/user_source.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

typedef int rtc_result;
typedef void *rtc_program;

typedef struct {
#define FIELD(field, hip_name, cuda_name, parameters) rtc_result(*field) parameters;
    RTC_SYMBOLS(FIELD)
#undef FIELD
    bool is_loaded;
    text stamp;
    const char *path, *home; // its library, and the same if that was opened by its path
    text refused;            // the hints that it does not know, each followed by a space
    void *comgr;
    const char *version_option;
} rtc;

static rtc compilers[BACKEND_CPU];

// The version that hipRTC reports never changes, and the compiler is really the libraries beneath.
static int note_library(struct dl_phdr_info *library, size_t size, void *compiler) {
    (void)size;
    rtc *c = compiler;
    const char *path = library->dlpi_name, *name = strrchr(path, '/') ?: "";
    const char *parts =
        c == &compilers[BACKEND_HIP] ? "hiprtc amdhip64 comgr LLVM clang lld" : "nvrtc";
    for (slice rest = slice_of(parts), part; slice_next(&rest, ' ', &part);)
        if (memmem(name, strlen(name), part.data, part.size)) {
            stamp_add(&c->stamp, path);
            if (strcmp(path, c->path) != 0)
                stamp_add_search(&c->stamp, path, c->home);
            break;
        }
    if (c == &compilers[BACKEND_HIP] && strstr(name, "comgr"))
        c->comgr = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    return 0;
}

// The first program makes hipRTC load comgr, and it crashes if it cannot. The host then shows what
// was printed last.
static jit_status create_first_program(const rtc *c, bool hip) {
    if (hip)
        fprintf(stderr, "%s may lack its release's libamd_comgr\n", c->path);
    rtc_program program = NULL;
    int error = c->create(&program, " ", "probe", 0, NULL, NULL);
    forget_output();
    if (error)
        return fail(JIT_ERROR_COMPILE, "%s cannot create a program", c->path);
    c->destroy(&program);
    return JIT_OK;
}

static jit_status load(rtc *c, const compile_job *job) {
    bool hip = job->target.backend == BACKEND_HIP, by_path = strchr(job->compiler, '/');
    const char *title = toolchain_searches[job->target.backend].title;
    void *library = dlopen(job->compiler, RTLD_LAZY | RTLD_LOCAL);
    c->path = library ? library_path(library) : job->compiler;
    c->home = by_path ? c->path : NULL;
    text_truncate(&c->stamp, 0);
    if (library || by_path)
        stamp_add(&c->stamp, c->path);
    if (!by_path)
        stamp_add_search(&c->stamp, c->path, NULL);
    if (!library)
        return fail(JIT_ERROR_COMPILE, "cannot load %s: %s", title, dlerror());
#define BIND(field, hip_name, cuda_name, parameters)                                               \
    if (!LIBRARY_BIND(library, hip ? #hip_name : #cuda_name, c->field))                            \
        return fail(JIT_ERROR_COMPILE, "%s is not %s: it lacks %s", c->path, title,                \
                    hip ? #hip_name : #cuda_name);
    RTC_SYMBOLS(BIND)
#undef BIND

    TRY(hip ? load_comgr_beside(c->path) : JIT_OK);
    TRY(create_first_program(c, hip));
    dl_iterate_phdr(note_library, c);
    c->version_option = c->comgr ? amd_code_version_option(c->comgr) : NULL;
    c->is_loaded = !c->stamp.failed;
    return text_status(&c->stamp);
}

static bool is_refused(const rtc *c, const char *hint) {
    return strstr(text_string(&c->refused), hint) != NULL;
}

static jit_status create_program(const rtc *c, const compile_job *job, arena *a,
                                 rtc_program *program) {
    const char **names = arena_alloc(a, job->header_count * sizeof *names);
    const char **texts = arena_alloc(a, job->header_count * sizeof *texts);
    if (!names || !texts)
        return fail_memory();
    for (size_t i = 0; i < job->header_count; i++) {
        names[i] = job->headers[i].name;
        texts[i] = job->headers[i].text;
    }
    int error = c->create(program, job->source, "kernel.hip", (int)job->header_count, texts, names);
    return error ? fail(JIT_ERROR_COMPILE,
                        "the compiler refused the source or its headers (error %d)", error)
                 : JIT_OK;
}

static void fetch(rtc_program program, rtc_result (*get_size)(rtc_program, size_t *),
                  rtc_result (*get)(rtc_program, char *), text *out) {
    size_t size = 0;
    char *room = get_size(program, &size) == 0 && size ? text_extend(out, size) : NULL;
    if (room && get(program, room) != 0)
        text_truncate(out, 0);
}

// On a compile error, the log is left in `log`.
static jit_status attempt(const rtc *c, const compile_job *job, arena *a, text *code, text *log) {
    const char **options =
        arena_alloc(a, (job->option_count + job->hint_count + 2) * sizeof *options);
    if (!options)
        return fail_memory();
    char architecture[80];
    snprintf(architecture, sizeof architecture, "--%s=%s",
             job->target.backend == BACKEND_HIP ? "offload-arch" : "gpu-architecture",
             job->target.name);
    int count = 0;
    options[count++] = architecture;
    if (c->version_option)
        options[count++] = c->version_option;
    for (size_t i = 0; i < job->option_count; i++)
        options[count++] = job->options[i];
    for (size_t i = 0; i < job->hint_count; i++)
        if (!is_refused(c, job->hints[i]))
            options[count++] = job->hints[i];

    rtc_program program = NULL;
    TRY(create_program(c, job, a, &program));
    int error = c->compile(program, count, options);
    if (error)
        fetch(program, c->log_size, c->log, log);
    else
        fetch(program, c->code_size, c->code, code);
    c->destroy(&program);
    if (error || !code->size)
        return fail(JIT_ERROR_COMPILE, "%s failed for %s (error %d):\n%s",
                    toolchain_searches[job->target.backend].title, job->target.name, error,
                    text_string(log));
    return JIT_OK;
}

// A compiler that knows an option, but not that value of it, names only the option.
static bool mentions_option(const char *log, const char *option) {
    return memmem(log, strlen(log), option, strcspn(option, "=")) != NULL;
}

static bool learn_refusals(rtc *c, const compile_job *job, const char *log) {
    size_t known = c->refused.size;
    for (size_t i = 0; i < job->hint_count; i++)
        if (!is_refused(c, job->hints[i]) && mentions_option(log, job->hints[i]))
            text_format(&c->refused, "%s ", job->hints[i]);
    return c->refused.size > known;
}

static jit_status compile(const compile_job *job, arena *a, text *code) {
    rtc *c = &compilers[job->target.backend];
    text log = {0};
    jit_status status;
    do {
        text_truncate(&log, 0);
        status = attempt(c, job, a, code, &log);
    } while (status != JIT_OK && learn_refusals(c, job, text_string(&log)));
    text_free(&log);
    return status;
}

jit_status compile_with_rtc(const compile_job *job, arena *a, compiled *result) {
    rtc *c = &compilers[job->target.backend];
    jit_status status = c->is_loaded ? JIT_OK : load(c, job);
    if (status == JIT_OK && c->comgr)
        status = check_amd_target(c->comgr, c->path, &job->target);
    text_add(&result->stamp, text_string(&c->stamp));
    result->is_unfit = status == JIT_ERROR_COMPILE;
    TRY(status);
    return job->user_entry ? compile_user_source(job, compile, c->path, a, result)
                           : compile(job, a, &result->code);
}
