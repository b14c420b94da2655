#include "supply/supply.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/lines.h"
#include "cache/pack.h"
#include "compiler/choice.h"
#include "compiler/toolchain.h"
#include "supply/source_job.h"
#include "supply/user_source.h"
#include "templates/contents.h"
#include "templates/emit.h"

#include <stdio.h>
#include <string.h>

static jit_status list_packs(supply *s, slice paths, arena *a) {
    slice piece;
    size_t most = 0;
    for (slice rest = paths; slice_next(&rest, ':', &piece);)
        most++;
    s->packs = arena_alloc(a, most * sizeof *s->packs);
    text path = {.failed = !s->packs};
    for (s->pack_count = 0; !path.failed && slice_next(&paths, ':', &piece); s->pack_count++) {
        text_truncate(&path, 0);
        path_add_absolute(&path, piece);
        path.failed |= !(s->packs[s->pack_count] = arena_copy(a, text_slice(&path)));
    }
    jit_status status = text_status(&path);
    text_free(&path);
    return status;
}

jit_status supply_init(supply *s, const settings *settings, arena *a) {
    s->settings = settings;
    s->workers.program = settings->named.worker;
    TRY(client_init(&s->daemon, settings->named.socket, a));
    TRY(list_packs(s, slice_of(settings->named.packs ?: ""), a));
    return cache_init(&s->cache, settings, a);
}

void supply_free(supply *s) {
    pool_stop(&s->workers);
}

// Such as "f16 'x*x'". It is ASCII on one line, whatever the kernel's comments hold.
static request_title kernel_title_of(const code_request *request) {
    enum { SHOWN = 200 };
    request_title title;
    if (request->kind == REQUEST_KERNEL)
        snprintf(title.text, sizeof title.text, "%s%s'%.*s%s'",
                 request->dtype ? types[request->dtype].name : "", request->dtype ? " " : "",
                 (int)MIN(request->text.size, SHOWN), request->text.data,
                 request->text.size > SHOWN ? "..." : "");
    else
        snprintf(title.text, sizeof title.text, "'%.*s'", SHOWN, user_source_entry(request->text));
    make_printable(title.text);
    return title;
}

request_title request_title_of(const code_request *request) {
    request_title title = kernel_title_of(request);
    size_t size = strlen(title.text);
    snprintf(title.text + size, sizeof title.text - size, " (%s, %s)",
             request->kind == REQUEST_KERNEL ? variant_name(request->variant) : SOURCE_VARIANT,
             request->target->name);
    return title;
}

cache_key request_key_of(const code_request *request) {
    // A user's source takes its own arguments, so no change to the module format touches it.
    if (request->kind == REQUEST_SOURCE)
        return (cache_key){request->text, SOURCE_VARIANT, request->target, .abi = 0, .recipe = ""};
    return (cache_key){slice_of(request->program->canonical), variant_name(request->variant),
                       request->target, .abi = MODULE_FORMAT, .recipe = ""};
}

jit_status supply_claim(const supply *s, const code_request *request, claim *c) {
    cache_key key = request_key_of(request);
    const char *rest[] = {key.variant, key.target->name, s->cache.file ?: ""};
    uint64_t work = hash_bytes(key.kernel, 0);
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        work = hash_bytes(slice_of(rest[i]), work);
    return claim_take(c, work);
}

// How a module would be made now, and the keys that the cache would have for it.
typedef struct {
    text recipe;
    cache_key *keys;
    arena memory;
} module_plan;

static jit_status plan_module(const supply *s, const code_request *requests, size_t count,
                              module_plan *plan) {
    *plan = (module_plan){0};
    if (requests->kind == REQUEST_KERNEL) {
        text_add(&plan->recipe, emit_generator_hash());
        toolchain_list_options(requests->target->backend, &plan->recipe);
    } else {
        source_job_recipe(requests->target->backend, &plan->recipe);
    }
    text_add(&plan->recipe, "\t");
    toolchain_locate(s->settings, requests->target->backend, &plan->recipe);
    plan->keys = arena_alloc(&plan->memory, count * sizeof *plan->keys);
    if (!plan->keys || plan->recipe.failed)
        return fail_memory();
    for (size_t i = 0; i < count; i++) {
        plan->keys[i] = request_key_of(&requests[i]);
        plan->keys[i].recipe = text_string(&plan->recipe);
        plan->keys[i].title =
            arena_copy(&plan->memory, slice_of(kernel_title_of(&requests[i]).text));
    }
    return JIT_OK;
}

static void module_plan_free(module_plan *plan) {
    text_free(&plan->recipe);
    arena_free(&plan->memory);
}

jit_status supply_find_in_pack(const char *pack, const code_request *request, text *code) {
    cache_key key = request_key_of(request);
    text own = {0}, *out = code ?: &own;
    size_t start = out->size;
    jit_status status = pack_find(pack, &key, out);
    if (status == JIT_OK && request->kind == REQUEST_KERNEL &&
        contents_find((slice){out->data + start, out->size - start}, request->program,
                      &variants[request->variant]->source, &(stored_variant){0}) != JIT_OK)
        status = pack_refuse_stale(pack, jit_last_error());
    if (status != JIT_OK)
        text_truncate(out, start);
    text_free(&own);
    return status;
}

bool supply_find(const supply *s, const code_request *request, compiled *found,
                 jit_counter *found_in) {
    *found_in = JIT_PACK_HITS;
    for (size_t i = 0; i < s->pack_count; i++) {
        if (supply_find_in_pack(s->packs[i], request, &found->code) == JIT_OK)
            return true;
        settings_log(s->settings, "pack miss: %s", jit_last_error());
    }
    *found_in = JIT_CACHE_HITS;
    module_plan plan;
    bool hit = plan_module(s, request, 1, &plan) == JIT_OK &&
               cache_find(&s->cache, plan.keys, &found->code, &found->stamp);
    module_plan_free(&plan);
    return hit;
}

bool supply_find_module(const supply *s, const code_request *requests, size_t count, text *code) {
    module_plan plan;
    bool found = plan_module(s, requests, count, &plan) == JIT_OK &&
                 cache_find_module(&s->cache, plan.keys, count, code);
    module_plan_free(&plan);
    return found;
}

void supply_explain_packs(const supply *s, const code_request *request, text *reasons) {
    for (size_t i = 0; i < s->pack_count; i++)
        if (supply_find_in_pack(s->packs[i], request, NULL) != JIT_OK)
            text_format(reasons, "\n  pack %s", jit_last_error());
}

jit_status supply_refuse(const supply *s, const code_request *request) {
    text reasons = {0};
    supply_explain_packs(s, request, &reasons);
    error_set(
        JIT_ERROR_NOT_CACHED, "%s is not stored, and HIPJIT_COMPILE is never%s",
        request_title_of(request).text,
        s->pack_count
            ? text_string(&reasons)
            : "; HIPJIT_PACKS names no pack, and `hipjit prewarm` makes one or fills the cache");
    text_free(&reasons);
    return JIT_ERROR_NOT_CACHED;
}

static jit_status describe_generated(const code_request *requests, size_t count, arena *a,
                                     kernel_variant *kernels, text *source, compile_job *job) {
    option_lists *lists = arena_alloc(a, sizeof *lists);
    if (!kernels || !lists)
        return fail_memory();
    for (size_t i = 0; i < count; i++)
        TRY(variant_describe(requests[i].program, requests->target, requests[i].variant,
                             &kernels[i]));
    source_needs needs;
    TRY(emit_module(kernels, count, requests->target, source, &needs));
    job->source = source->data;
    toolchain_set_options(job, needs, lists);
    return JIT_OK;
}

static jit_status compile_module(const settings *s, worker *w, const code_request *requests,
                                 size_t count, module_plan *plan, compiled *result) {
    for (size_t i = 0; count > 1 && i < count; i++)
        if (requests[i].kind == REQUEST_SOURCE)
            return fail(JIT_ERROR_ARGUMENT, "a user's source needs a module of its own");
    kernel_variant *kernels = arena_alloc(&plan->memory, count * sizeof *kernels);
    text source = {0};
    compile_job job = {.target = *requests->target};
    jit_status status =
        requests->kind == REQUEST_KERNEL
            ? describe_generated(requests, count, &plan->memory, kernels, &source, &job)
            : source_job_describe(requests->text, &plan->memory, &job);
    if (status == JIT_OK)
        status = choice_compile(s, w, &job, result, NULL);
    if (status == JIT_OK && requests->kind == REQUEST_KERNEL) {
        contents_append(kernels, count, &result->code);
        status = text_status(&result->code);
    }
    text_free(&source);
    return status;
}

jit_status supply_compile_stamped(const supply *s, worker *w, const code_request *requests,
                                  size_t count, compiled *result) {
    module_plan plan;
    jit_status status = plan_module(s, requests, count, &plan);
    if (status == JIT_OK)
        status = compile_module(s->settings, w, requests, count, &plan, result);
    if (status == JIT_OK) {
        keyed_module m = {plan.keys, count, text_slice(&result->code), text_string(&result->stamp)};
        if (cache_store(&s->cache, &m) != JIT_OK)
            settings_log(s->settings, "not cached: %s", jit_last_error());
    }
    module_plan_free(&plan);
    return status;
}

jit_status supply_compile(supply *s, worker *w, const code_request *requests, size_t count,
                          text *code) {
    worker lent;
    if (!w)
        TRY(pool_borrow(&s->workers, &lent));
    compiled result = {0};
    jit_status status = supply_compile_stamped(s, w ?: &lent, requests, count, &result);
    if (!w)
        pool_return(&s->workers, &lent);
    if (status == JIT_OK)
        text_append(code, result.code.data, result.code.size);
    compiled_free(&result);
    return status ?: text_status(code);
}
