#include "base/clock.h"
#include "base/files.h"
#include "cli/kernel_option.h"
#include "jit/kernel.h"
#include "plan/variants.h"
#include "supply/fetch.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    jit_context *context;
    text result;
} compilation;

static jit_status choose_target(jit_context *context, const char *named, target *t) {
    named = named ? named : jit_target(context);
    return named ? target_parse(slice_of(named), t) : jit_last_status();
}

static jit_status fetch(compilation *c, const code_request *request) {
    double start = clock_now();
    TRY(fetch_code(&c->context->supply, request, &c->result));
    jit_counter source = 0;
    while (source < JIT_COMPILES && !jit_count(c->context, source))
        source++;
    fprintf(stderr, "%s: %s in %.2f ms, %zu bytes, entry %s\n", request_title_of(request).text,
            fetch_outcomes[source], (clock_now() - start) * 1e3, c->result.size,
            variant_entry(request->program, &variants[request->variant]->source).name);
    return JIT_OK;
}

static jit_status compile(const arguments *args, jit_dtype dtype, compilation *c) {
    const char *emit = arguments_get(args, "--emit"), *path = arguments_get(args, "-o");
    bool source = emit && strcmp(emit, "source") == 0;
    if (emit && !source && strcmp(emit, "code") != 0)
        return fail(JIT_ERROR_ARGUMENT, "--emit takes code or source, not '%s'", emit);
    const char *named = arguments_get(args, "--variant");
    variant_id variant = 0;
    TRY(named ? variant_named(slice_of(named), &variant) : JIT_OK);
    if (!(c->context = jit_context_create(NULL)))
        return jit_last_status();
    jit_kernel *k = NULL;
    TRY(kernel_option_read(args, &(kernel_types){dtype}, c->context, &k));
    target t;
    TRY(choose_target(c->context, arguments_get(args, "--arch"), &t));

    variant = named ? variant : variant_usual(k->program, &t);
    code_request request = kernel_request(k, variant, &t);
    TRY(source ? variant_emit(k->program, &t, variant, &c->result, NULL) : fetch(c, &request));
    slice result = text_slice(&c->result);
    if (path && strcmp(path, "-") != 0)
        return file_replace(path, &result, 1);
    if (emit || path)
        fwrite(result.data, 1, result.size, stdout);
    return JIT_OK;
}

static jit_status compile_for(const arguments *args, jit_dtype dtype) {
    compilation c = {0};
    jit_status status = compile(args, dtype, &c);
    text_free(&c.result);
    jit_context_destroy(c.context);
    return status;
}

static jit_status compile_each_type(const arguments *args) {
    const char *list = arguments_get(args, "--dtype");
    if (!list)
        return compile_for(args, JIT_NO_DTYPE);
    if (strchr(list, ',') && (arguments_get(args, "--emit") || arguments_get(args, "-o")))
        return fail(JIT_ERROR_ARGUMENT, "--emit and -o write one kernel, so they take one --dtype");
    do {
        char name[64];
        size_t size = strcspn(list, ",");
        snprintf(name, sizeof name, "%.*s", SLICE_ARGS(slice_trim((slice){list, size})));
        jit_dtype dtype = JIT_NO_DTYPE;
        TRY(type_require(name, &dtype));
        TRY(compile_for(args, dtype));
        list += size;
    } while (*list++);
    return JIT_OK;
}

const command compile_command = {
    .name = "compile",
    .operands = "KERNEL",
    .summary = "Compile a kernel into the cache, or show its code or source",
    .least_operands = 1,
    .most_operands = 1,
    .options =
        (const command_option[]){
            KERNEL_OPTIONS,
            {"--arch", "A", "the target, such as gfx942 or sm_90 (default: the device's)"},
            {"--variant", "V",
             "such as dense, tile or ragged (default: that for contiguous operands)"},
            {"--emit", "code|source", "write this to stdout, or to the file of -o"},
            {"-o", "FILE", "where to write it; by itself it means --emit code"},
            {0},
        },
    .run = compile_each_type,
};
