#include "jit/supply.h"

#include "base/hash.h"
#include "compiler/toolchain.h"
#include "templates/emit.h"

#include <stdio.h>
#include <stdlib.h>

jit_status supply_init(supply *s, const settings *settings, arena *a) {
    s->settings = settings;
    return cache_init(&s->cache, settings, a);
}

request_title request_title_of(const code_request *request) {
    enum { SHOWN = 200 };
    request_title title;
    snprintf(title.text, sizeof title.text, "%s%s'%.*s%s' (%s, %s)",
             request->dtype ? types[request->dtype].name : "", request->dtype ? " " : "",
             (int)MIN(request->text.size, SHOWN), request->text.data,
             request->text.size > SHOWN ? "..." : "", variant_names[request->variant],
             request->target->name);
    return title;
}

// How code for a target would be made now.
typedef struct {
    text compiler, recipe;
} toolchain;

static jit_status choose_toolchain(const supply *s, const target *t, toolchain *chosen) {
    toolchain_locate(s->settings, t->backend, &chosen->compiler);
    compile_job job = {.target = *t};
    toolchain_set_options(&job);
    text_format(&chosen->recipe, "%s %s", emit_generator_hash(), text_string(&chosen->compiler));
    for (size_t i = 0; i < job.option_count; i++)
        text_format(&chosen->recipe, " %s", job.options[i]);
    // This decides which libraries the compiler loads in its turn.
    text_format(&chosen->recipe, " %s", environment_get("LD_LIBRARY_PATH") ?: "");
    TRY(text_status(&chosen->compiler));
    return text_status(&chosen->recipe);
}

static void toolchain_free(toolchain *t) {
    text_free(&t->compiler);
    text_free(&t->recipe);
}

static cache_key key_of(const code_request *request, const toolchain *t) {
    return (cache_key){.kernel = slice_of(request->program->canonical),
                       .variant = variant_names[request->variant],
                       .target = request->target,
                       .abi = LAUNCH_ABI_VERSION,
                       .recipe = text_slice(&t->recipe)};
}

bool supply_find(const supply *s, const code_request *request, text *code, jit_counter *found_in) {
    toolchain t = {0};
    bool found = choose_toolchain(s, request->target, &t) == JIT_OK;
    cache_key key = key_of(request, &t);
    found = found && cache_find(&s->cache, &key, code);
    *found_in = JIT_CACHE_HITS;
    toolchain_free(&t);
    return found;
}

jit_status supply_refuse(const supply *s, const code_request *request) {
    (void)s;
    return fail(JIT_ERROR_NOT_CACHED, "%s is not stored, and HIPJIT_COMPILE is never",
                request_title_of(request).text);
}

static jit_status compile_module(worker *w, const toolchain *t, const kernel_variant *kernels,
                                 size_t count, const target *target, compiled *result) {
    text source = {0};
    jit_status status = emit_module(kernels, count, target, &source);
    if (status == JIT_OK) {
        compile_job job = {
            .target = *target, .compiler = text_string(&t->compiler), .source = source.data};
        toolchain_set_options(&job);
        status = worker_compile(w, &job, result);
    }
    text_free(&source);
    return status;
}

jit_status supply_compile(const supply *s, worker *w, const code_request *requests, size_t count,
                          text *code) {
    kernel_variant *kernels = calloc(count, sizeof *kernels);
    cache_key *keys = calloc(count, sizeof *keys);
    toolchain t = {0};
    compiled result = {0};
    jit_status status = kernels && keys ? choose_toolchain(s, requests->target, &t) : fail_memory();
    for (size_t i = 0; status == JIT_OK && i < count; i++) {
        kernels[i] = (kernel_variant){requests[i].program, requests[i].variant};
        keys[i] = key_of(&requests[i], &t);
    }
    if (status == JIT_OK)
        status = compile_module(w, &t, kernels, count, requests->target, &result);
    if (status == JIT_OK) {
        cache_store(&s->cache, keys, count, text_slice(&result.code), text_slice(&result.stamp));
        text_append(code, result.code.data, result.code.size);
        status = text_status(code);
    }
    compiled_free(&result);
    toolchain_free(&t);
    free(keys);
    free(kernels);
    return status;
}
