#include "cache/pack.h"
#include "cli/command.h"
#include "compiler/choice.h"
#include "compiler/toolchain.h"
#include "device/gpu.h"
#include "jit/context.h"
#include "plan/variants.h"
#include "supply/fetch.h"

#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// Lines after the first line up under it.
static void report(const char *label, const char *state, slice detail) {
    printf("  %-14s %-8s", label, state);
    slice line;
    for (int indent = 1; slice_next(&detail, '\n', &line); indent = 26)
        printf("%*s%.*s\n", indent, "", SLICE_ARGS(line));
}

static bool report_status(const char *label, jit_status status, const char *success) {
    report(label, status ? "missing" : "ok",
           slice_of(status || !success ? jit_last_error() : success));
    return status == JIT_OK;
}

static void report_places(const library_search *search) {
    text folders = {0}, summary = {0};
    search_folders(search, &folders);
    text_add(&summary, "looked in ");
    char folder[PATH_MAX];
    for (slice rest = text_slice(&folders); search_next(&rest, folder, NULL);)
        text_format(&summary, "%s, ", folder);
    text_add(&summary, "the loader's path");
    report("", "", text_slice(&summary));
    text_free(&folders);
    text_free(&summary);
}

// Compiles a real kernel, past the cache. The stamp names the compiler's files.
static jit_status try_compiler(jit_context *c, const target *t, compiled *result, text *account) {
    program *p = program_parse(slice_of("sin(x)"), JIT_F16, NULL);
    text source = {0};
    source_needs needs = {0};
    jit_status status = p ? variant_emit(p, t, VARIANT_DENSE, &source, &needs) : jit_last_status();
    if (status == JIT_OK) {
        compile_job job = {.target = *t, .source = source.data};
        option_lists lists;
        toolchain_set_options(&job, needs, &lists);
        worker w = {.program = c->settings.named.worker};
        status = choice_compile(&c->settings, &w, &job, result, account);
        worker_stop(&w);
    }
    text_free(&source);
    program_free(p);
    return status;
}

static bool report_compiler(jit_context *c, const target *t) {
    compiled result = {0};
    text found = {0}, account = {0};
    jit_status status = try_compiler(c, t, &result, &account);
    const char *path = strchr(text_string(&result.stamp), '\t');
    if (path)
        text_format(&found, "%.*s compiles for %s\n%s", (int)strcspn(path + 1, "\n"), path + 1,
                    t->name, text_string(&account));
    report_status(toolchain_searches[t->backend].title, status, text_string(&found));
    if (t->backend != BACKEND_CPU && !toolchain_named(&c->settings, t->backend))
        report_places(&toolchain_searches[t->backend]);
    text_free(&found);
    text_free(&account);
    compiled_free(&result);
    return status == JIT_OK;
}

static void report_device(backend_kind kind, int ordinal, target *first) {
    char label[24], detail[400] = "";
    snprintf(label, sizeof label, kind == BACKEND_CPU ? "%s" : "%s:%d", backend_names[kind],
             ordinal);
    device_visit visit;
    jit_status status = backends[kind]->enter(ordinal, &visit);
    if (status == JIT_OK) {
        const device *d = visit.device;
        snprintf(detail, sizeof detail, "%s, %s, %u units", d->name, d->target.name, d->units);
        if (ordinal == 0)
            *first = d->target;
        device_leave(&visit);
    }
    report_status(label, status, detail);
}

// Replaces the target with that of the first device, if there is one.
static void report_backend(backend_kind kind, target *first) {
    int count = 0;
    jit_status status = backends[kind]->count(&count);
    if (kind != BACKEND_CPU) {
        const gpu_runtime *runtime = kind == BACKEND_HIP ? &hip_runtime : &cuda_runtime;
        report_status(kind == BACKEND_HIP ? "HIP runtime" : "CUDA driver",
                      runtime->path ? JIT_OK : status, runtime->path);
        char reason[sizeof runtime->reason + 16];
        snprintf(reason, sizeof reason, "chosen because %s", runtime->reason);
        if (runtime->path)
            report("", "", slice_of(reason));
        report_places(&gpu_searches[kind]);
        if (runtime->path && status)
            report(backend_names[kind], "none", slice_of(jit_last_error()));
    }
    for (int ordinal = 0; ordinal < count; ordinal++)
        report_device(kind, ordinal, first);
}

typedef struct {
    text targets, first_problem;
    size_t kernels;
} pack_survey;

static void note_progress(const jit_progress *progress, void *survey) {
    pack_survey *s = survey;
    s->kernels = progress->kernels;
    if (!s->targets.size)
        text_add(&s->targets, progress->targets);
}

static void note_problem(const char *message, void *survey) {
    pack_survey *s = survey;
    if (!s->first_problem.size)
        text_add(&s->first_problem, message);
}

static bool has_target(slice names, const char *wanted) {
    for (slice name; slice_next(&names, ',', &name);)
        if (pack_target_serves(name, wanted))
            return true;
    return false;
}

// A pack is checked against its own list of kernels. `in_use` may be NULL.
static bool report_pack(jit_context *c, const char *pack, const char *in_use) {
    pack_survey s = {0};
    jit_prewarm_options check = {.manifest = pack,
                                 .pack = pack,
                                 .check = true,
                                 .progress = note_progress,
                                 .problem = note_problem,
                                 .user = &s};
    jit_status status = pack_check(pack) ?: jit_prewarm_in(c, &check);
    bool serves = status == JIT_OK && (!in_use || has_target(text_slice(&s.targets), in_use));
    text detail = {0};
    if (status != JIT_OK)
        text_format(&detail, "%s\n%s", jit_last_error(), text_string(&s.first_problem));
    else
        text_format(&detail, "%s: %zu kernel%s for %s\n", pack, s.kernels,
                    s.kernels == 1 ? "" : "s", text_string(&s.targets));
    if (status == JIT_OK && !serves)
        text_format(
            &detail,
            "it has nothing for %s; `hipjit prewarm` with --arch builds it for other targets",
            in_use);
    report("pack",
           serves                           ? "ok"
           : !status                        ? "unused"
           : status == JIT_ERROR_NOT_CACHED ? "stale"
           : access(pack, F_OK)             ? "missing"
                                            : "unusable",
           text_slice(&detail));
    text_free(&detail);
    text_free(&s.targets);
    text_free(&s.first_problem);
    return status == JIT_OK;
}

// Gives whether every pack is sound and current.
static bool report_storage(jit_context *c, const char *in_use) {
    bool stores = cache_check(&c->supply.cache) == JIT_OK, sound = true;
    report("cache", stores ? "ok" : "unusable",
           slice_of(stores ? c->supply.cache.file : jit_last_error()));
    for (size_t i = 0; i < c->supply.pack_count; i++)
        sound &= report_pack(c, c->supply.packs[i], in_use);
    return sound;
}

// Whether it is of use to this build.
static bool describe_daemon(slice status, text *detail) {
    json_t *root = json_loadb(status.data, status.size, 0, NULL);
    const char *build = "unknown";
    int pid = 0, workers = 0;
    json_unpack(root, "{s:s, s:i, s:i}", "build", &build, "pid", &pid, "workers", &workers);
    bool same = strcmp(build, fetch_build().text) == 0;
    text_format(detail, "process %d, with %d worker%s\n", pid, workers, workers == 1 ? "" : "s");
    if (!same)
        text_format(detail, "it is build %s, and compiles nothing for this one; restart it\n",
                    build);
    json_decref(root);
    return same;
}

static void report_daemon(jit_context *c) {
    text status = {0}, detail = {0};
    client_outcome outcome = client_ask(
        &c->supply.daemon, &(wire_request){.kind = WIRE_STATUS, .format = "json"}, NULL, &status);
    bool usable = outcome == CLIENT_DONE && describe_daemon(text_slice(&status), &detail);
    if (outcome != CLIENT_DONE)
        text_format(&detail, "%s\n%s\n", jit_last_error(),
                    outcome == CLIENT_ABSENT
                        ? "it is optional: without it, each process compiles for itself"
                        : "restart it, or set HIPJIT_SOCKET to another path");
    text_format(&detail, "looked at %s, %s", c->supply.daemon.path,
                c->supply.daemon.private_folder ? "the default" : "from HIPJIT_SOCKET");
    report("daemon",
           usable                     ? "ok"
           : outcome == CLIENT_ABSENT ? "none"
                                      : "unusable",
           text_slice(&detail));
    text_free(&status);
    text_free(&detail);
}

// `asked` is NULL, or a target to try in place of its back end's first device.
static jit_status examine(jit_context *c, const target *asked) {
    printf("hipjit %s\n\nRuntimes and devices\n", jit_version());
    target targets[BACKEND_COUNT];
    static const char *const usual[BACKEND_COUNT] = {"gfx90a", "sm_80", "cpu"};
    for (backend_kind kind = 0; kind < BACKEND_COUNT; kind++) {
        TRY(target_parse(slice_of(usual[kind]), &targets[kind]));
        report_backend(kind, &targets[kind]);
    }
    if (asked)
        targets[asked->backend] = *asked;
    const char *chosen = jit_target(c);
    report_status("in use", chosen ? JIT_OK : jit_last_status(), chosen);

    puts("\nCompilers");
    text worker = {0};
    jit_status status = worker_locate(c->settings.named.worker, &worker);
    report_status("worker", status, text_string(&worker));
    text_free(&worker);
    bool compiles[BACKEND_COUNT];
    for (backend_kind kind = 0; kind < BACKEND_COUNT; kind++)
        compiles[kind] = report_compiler(c, &targets[kind]);

    puts("\nStorage");
    bool packs_are_sound = report_storage(c, chosen);

    puts("\nDaemon");
    report_daemon(c);

    if (asked && !compiles[asked->backend])
        return fail(JIT_ERROR_COMPILE, "nothing can compile for %s: see above", asked->name);
    target in_use;
    if (!chosen || target_parse(slice_of(chosen), &in_use) != JIT_OK)
        return fail(JIT_ERROR_DEVICE, "no device can be used: see above");
    if (!compiles[in_use.backend] && c->settings.may_compile && !c->remote)
        return fail(JIT_ERROR_COMPILE, "nothing can compile for %s: see above", chosen);
    if (!packs_are_sound && !c->settings.may_compile)
        return fail(JIT_ERROR_NOT_CACHED,
                    "a pack cannot serve, and HIPJIT_COMPILE is never: see above");
    return JIT_OK;
}

static jit_status doctor(const arguments *args) {
    const char *named = arguments_get(args, "--arch");
    target asked;
    TRY(named ? target_parse(slice_of(named), &asked) : JIT_OK);
    jit_context *c = jit_context_create(NULL);
    jit_status status = c ? examine(c, named ? &asked : NULL) : jit_last_status();
    jit_context_destroy(c);
    return status;
}

const command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Say what was found, where, and what to do about what was not",
    .options =
        (const command_option[]){{"--arch", "TARGET", "look for a compiler that knows this target"},
                                 {0}},
    .run = doctor,
};
