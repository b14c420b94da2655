#include "deploy/prewarm.h"

#include "base/files.h"
#include "cache/inventory.h"
#include "cache/pack.h"
#include "deploy/batches.h"
#include "deploy/migrate.h"
#include "expr/lower.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    supply *supply;
    target_finder devices;
    const jit_prewarm_options *options;
    target_list targets;
    text target_names;
    manifest manifest;
    bool reads_pack;
    batches batches;
    text *modules; // each batch's code, for a pack
    arena memory;

    pthread_mutex_t lock; // over the rest, and the callbacks
    size_t next_batch;
    jit_progress progress;
    size_t bad_sources;
    text problems;
    jit_status failure; // one that ends the run
    text failure_message;
} prewarm;

static jit_status detect_targets(prewarm *p) {
    text names = {0};
    jit_status status = p->devices.list(p->devices.state, &names);
    if (status == JIT_OK)
        status = targets_add_all(&p->targets, text_slice(&names));
    text_free(&names);
    return status;
}

// The targets are those that are named, or else a pack's or cache's own, or else the devices'.
static jit_status read_input(prewarm *p) {
    const char *path = p->options->manifest, *named = p->options->targets;
    p->manifest = (manifest){.report = p->options->problem, .user = p->options->user};
    TRY(is_database(path)
            ? migrate_read(&p->manifest, path, named ? NULL : &p->targets, &p->reads_pack)
            : manifest_read(&p->manifest, path));
    // As a failed recording leaves it. It would empty a good pack, or pass any check.
    if (!p->manifest.count && (p->options->pack || p->options->check))
        return fail(JIT_ERROR_KERNEL, "%s lists no kernel", path);
    if (!p->targets.count)
        TRY(named ? targets_add_all(&p->targets, slice_of(named)) : detect_targets(p));
    for (size_t i = 0; i < p->targets.count; i++)
        text_format(&p->target_names, "%s%s", i ? "," : "", p->targets.items[i].name);
    return text_status(&p->target_names);
}

static bool has_gpu_target(const prewarm *p) {
    for (size_t i = 0; i < p->targets.count; i++)
        if (p->targets.items[i].backend != BACKEND_CPU)
            return true;
    return false;
}

// Says now what would otherwise show only when everything had been compiled.
static jit_status check_destination(const prewarm *p) {
    const char *pack = p->options->pack;
    if (!pack)
        return JIT_OK;
    if (p->supply->cache.file && paths_are_one_file(pack, p->supply->cache.file) &&
        pack_check(pack) != JIT_OK)
        return fail(JIT_ERROR_ARGUMENT, "the pack would replace the cache, %s", pack);
    bool in_place = paths_are_one_file(pack, p->options->manifest);
    if (in_place && !p->reads_pack)
        return fail(JIT_ERROR_ARGUMENT, "the pack would replace the manifest, %s", pack);
    if (in_place && p->batches.left_out && !has_gpu_target(p))
        return fail(JIT_ERROR_ARGUMENT,
                    "%s would lose its HIP sources, which no CPU target takes; write another pack",
                    pack);
    return file_check_replaceable(pack);
}

// Says where the last error's kernel came from.
static void locate_error(const prewarm *p, unsigned line) {
    if (line)
        error_set(jit_last_status(), "%s:%u:1: %s", p->options->manifest, line, jit_last_error());
    else
        error_set(jit_last_status(), "%s: %s", p->options->manifest, jit_last_error());
}

// Passes on the last error. With several threads at work, the caller holds the lock.
static void report_problem(prewarm *p, unsigned line) {
    locate_error(p, line);
    manifest_report(&p->manifest, jit_last_error(), &p->problems);
}

static void report_progress(const prewarm *p) {
    if (p->options->progress)
        p->options->progress(&p->progress, p->options->user);
}

static bool is_stored(const supply *s, const code_request *request) {
    compiled stored = {0};
    jit_counter found_in;
    bool found = supply_find(s, request, &stored, &found_in);
    compiled_free(&stored);
    return found;
}

// Copies the requests that must be compiled, and gives their count. A pack needs the very module
// that its batch makes, whatever else the cache has.
static size_t list_wanted(const prewarm *p, const batch *b, text *code, code_request *wanted) {
    const supply *s = p->supply;
    if (supply_find_module(s, b->requests, b->count, code))
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < b->count; i++)
        if (p->options->pack || !is_stored(s, &b->requests[i]))
            wanted[count++] = b->requests[i];
    return count;
}

static jit_status build(const prewarm *p, const batch *b, worker *w, text *code, size_t *compiled) {
    code_request *wanted = calloc(b->count, sizeof *wanted);
    if (!wanted)
        return fail_memory();
    supply *s = p->supply;
    *compiled = list_wanted(p, b, code, wanted);
    jit_status status = !*compiled                 ? JIT_OK
                        : s->settings->may_compile ? supply_compile(s, w, wanted, *compiled, code)
                                                   : supply_refuse(s, wanted);
    free(wanted);
    return status;
}

// A kernel can parse and yet be too large once its ops are expanded for the target.
static void blame_outgrowth(const prewarm *p, const batch *b) {
    size_t i = 0;
    for (; i + 1 < b->count; i++) {
        const code_request *r = &b->requests[i];
        lowered l;
        jit_status status = program_lower(r->program, r->target->backend == BACKEND_CPU, &l);
        lowered_free(&l);
        if (status != JIT_OK)
            break;
    }
    if (!b->lines[i])
        error_set(JIT_ERROR_KERNEL, "%s: %s", request_title_of(&b->requests[i]).text,
                  jit_last_error());
    locate_error(p, b->lines[i]);
}

// A user's source may fail by itself. When generated source fails, the compiler or the target is at
// fault, and the other batches would fail too.
static void account(prewarm *p, const batch *b, jit_status status, size_t compiled) {
    if (status == JIT_OK) {
        p->progress.compiled += compiled;
        p->progress.found += b->count - compiled;
        p->supply->counters[JIT_COMPILES] += compiled;
    } else if (status == JIT_ERROR_COMPILE && b->requests->kind == REQUEST_SOURCE) {
        p->bad_sources++;
        report_problem(p, b->lines[0]);
    } else if (!p->failure) {
        p->failure = status;
        if (status == JIT_ERROR_KERNEL)
            blame_outgrowth(p, b);
        text_add(&p->failure_message, jit_last_error());
    }
    report_progress(p);
}

static void *build_batches(void *state) {
    prewarm *p = state;
    worker w = {.program = p->supply->workers.program};
    pthread_mutex_lock(&p->lock);
    while (!p->failure && p->next_batch < p->batches.count) {
        size_t index = p->next_batch++, compiled = 0;
        pthread_mutex_unlock(&p->lock);
        const batch *b = &p->batches.items[index];
        jit_status status = build(p, b, &w, &p->modules[index], &compiled);
        if (!p->options->pack)
            text_free(&p->modules[index]);
        pthread_mutex_lock(&p->lock);
        account(p, b, status, compiled);
    }
    pthread_mutex_unlock(&p->lock);
    worker_stop(&w);
    return NULL;
}

static jit_status build_all(prewarm *p) {
    size_t jobs = MIN(p->options->jobs ?: usable_cpus(), p->batches.count), started = 0;
    pthread_t *threads = arena_alloc(&p->memory, jobs * sizeof *threads);
    p->modules = arena_alloc(&p->memory, p->batches.count * sizeof *p->modules);
    if (!threads || !p->modules)
        return fail_memory();
    // The host's signals are for its own threads.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (started + 1 < jobs && pthread_create(&threads[started], NULL, build_batches, p) == 0)
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    build_batches(p);
    while (started)
        pthread_join(threads[--started], NULL);
    if (p->failure)
        return fail(p->failure, "%s", text_string(&p->failure_message));
    if (p->bad_sources)
        return fail(JIT_ERROR_COMPILE, "%zu of the sources in %s did not compile%s", p->bad_sources,
                    p->options->manifest, text_string(&p->problems));
    return JIT_OK;
}

static jit_status write_pack(prewarm *p) {
    keyed_module *modules = arena_alloc(&p->memory, p->batches.count * sizeof *modules);
    cache_key *keys = arena_alloc(&p->memory, p->batches.request_count * sizeof *keys);
    if (!modules || !keys)
        return fail_memory();
    for (size_t i = 0; i < p->batches.count; i++) {
        const batch *b = &p->batches.items[i];
        modules[i] = (keyed_module){keys, b->count, text_slice(&p->modules[i]), .stamp = ""};
        for (size_t j = 0; j < b->count; j++)
            *keys++ = request_key_of(&b->requests[j]);
    }
    return pack_write(p->options->pack, modules, p->batches.count);
}

// Elsewhere a module that is not kept only costs time. Here keeping it is the whole job.
static jit_status confirm_cached(const prewarm *p) {
    const supply *s = p->supply;
    for (const batch *b = p->batches.items; b < p->batches.items + p->batches.count; b++) {
        text code = {0};
        bool whole = supply_find_module(s, b->requests, b->count, &code);
        text_free(&code);
        for (size_t i = 0; !whole && i < b->count; i++) {
            if (is_stored(s, &b->requests[i]))
                continue;
            if (cache_check(&s->cache) != JIT_OK)
                return fail(JIT_ERROR_SYSTEM, "the cache cannot be written: %s", jit_last_error());
            return fail(JIT_ERROR_SYSTEM,
                        "%s did not keep every kernel; the disk is full, or HIPJIT_CACHE_LIMIT is "
                        "too small for them",
                        s->cache.file);
        }
    }
    return JIT_OK;
}

// Where there are packs, the cache is not asked: this machine's says nothing about production.
static bool is_covered(const supply *s, const code_request *request) {
    for (size_t i = 0; i < s->pack_count; i++)
        if (supply_find_in_pack(s->packs[i], request, NULL) == JIT_OK)
            return true;
    return !s->pack_count && is_stored(s, request);
}

static void check_batch(prewarm *p, const supply *s, const batch *b) {
    const code_request *reported = NULL;
    for (const code_request *r = b->requests; r < b->requests + b->count; r++) {
        if (is_covered(s, r)) {
            p->progress.found++;
        } else if (!reported || reported->program != r->program) {
            reported = r;
            text reasons = {0};
            supply_explain_packs(s, r, &reasons);
            error_set(JIT_ERROR_NOT_CACHED, "%s is missing%s", request_title_of(r).text,
                      text_string(&reasons));
            text_free(&reasons);
            report_problem(p, b->lines[r - b->requests]);
        }
    }
    report_progress(p);
}

static jit_status check_all(prewarm *p) {
    const char *pack = p->options->pack;
    const supply one_pack = {.packs = &pack, .pack_count = 1};
    const supply *s = pack ? &one_pack : p->supply;
    for (size_t i = 0; i < p->batches.count; i++)
        check_batch(p, s, &p->batches.items[i]);
    if (p->progress.found == p->progress.total)
        return JIT_OK;
    return fail(JIT_ERROR_NOT_CACHED, "%zu of the %zu variants that %s needs are not in %s%s",
                p->progress.total - p->progress.found, p->progress.total, p->options->manifest,
                pack
                    ?: s->pack_count ? "HIPJIT_PACKS"
                                     : "the cache",
                text_string(&p->problems));
}

static jit_status run(prewarm *p) {
    TRY(read_input(p));
    TRY(batches_deal(&p->manifest, &p->targets, &p->memory, &p->batches));
    p->progress = (jit_progress){.targets = text_string(&p->target_names),
                                 .kernels = p->manifest.count,
                                 .total = p->batches.request_count,
                                 .left_out = p->batches.left_out};
    report_progress(p);
    if (p->options->check)
        return check_all(p);
    TRY(check_destination(p));
    TRY(build_all(p));
    return p->options->pack ? write_pack(p) : confirm_cached(p);
}

jit_status prewarm_run(supply *s, const jit_prewarm_options *options, target_finder devices) {
    prewarm p = {s, devices, options, .lock = PTHREAD_MUTEX_INITIALIZER};
    jit_status status = run(&p);
    for (size_t i = 0; p.modules && i < p.batches.count; i++)
        text_free(&p.modules[i]);
    text_free(&p.target_names);
    text_free(&p.problems);
    text_free(&p.failure_message);
    manifest_free(&p.manifest);
    arena_free(&p.memory);
    return status;
}
