#include "server/job.h"
#include "supply/fetch.h"

#include <stdlib.h>
#include <string.h>

// A canonical form can be far longer than the text that the queue's limit counted. Past this size,
// only equal texts are merged.
enum { MAX_MEANING = 4096 };

jit_status wire_dtype(const char *name, jit_dtype *dtype) {
    *dtype = JIT_NO_DTYPE;
    return *name ? type_require(name, dtype) : JIT_OK;
}

static jit_status read_message(fetch_job *j) {
    wire_request request;
    TRY(wire_read_request(wire_body((slice){j->message, j->size}), &request));
    j->key = request.fetch.key;
    j->text = request.text;
    j->kind = request.fetch.is_source ? REQUEST_SOURCE : REQUEST_KERNEL;
    TRY(target_parse(slice_of(request.fetch.target), &j->target));
    TRY(variant_named(slice_of(request.fetch.variant), &j->variant));
    return wire_dtype(request.dtype, &j->dtype);
}

fetch_job *job_create(slice message) {
    fetch_job *j = calloc(1, sizeof *j + message.size);
    if (!j) {
        (void)fail_memory();
        return NULL;
    }
    j->size = message.size;
    memcpy(j->message, message.data, message.size);
    if (read_message(j) == JIT_OK)
        return j;
    free(j);
    return NULL;
}

void job_free(fetch_job *j) {
    text_free(&j->meaning);
    text_free(&j->stamp);
    reply_drop(j->found);
    free(j);
}

// A parsed kernel is many times the size of its text, so none is kept while its job is queued.
static jit_status parse(const fetch_job *j, code_request *request) {
    *request = (code_request){j->kind, j->text, j->dtype, j->variant, .target = &j->target};
    if (j->kind == REQUEST_SOURCE)
        return JIT_OK;
    request->program = program_parse(j->text, j->dtype, NULL);
    if (!request->program)
        return jit_last_status();
    if (request->program->open_inputs && !j->dtype)
        return fail(JIT_ERROR_ARGUMENT,
                    "%s has open types, so it has no code until a type is named",
                    request->program->name);
    return variant_describe(request->program, &j->target, j->variant, &(kernel_variant){0});
}

void job_look_up(fetch_job *j, supply *s) {
    code_request request;
    compiled result = {0};
    jit_status status = parse(j, &request);
    // It starts with a letter, as no request's own key does.
    if (status == JIT_OK && j->kind == REQUEST_KERNEL &&
        strlen(request.program->canonical) <= MAX_MEANING) {
        text_format(&j->meaning, "%s %s %s", variant_name(j->variant), j->target.name,
                    request.program->canonical);
        status = text_status(&j->meaning);
    }
    if (status != JIT_OK)
        text_free(&j->meaning);
    else
        status = fetch_existing(s, &request, &result, &j->found_in);
    if (status == JIT_ERROR_NOT_CACHED)
        j->found = reply_decline("%s", jit_last_error());
    else if (status != JIT_OK || j->found_in != JIT_COMPILES)
        j->found = reply_encode(wire_reply_of(status, text_slice(&result.code)));
    j->stamp = result.stamp;
    text_free(&result.code);
    program_free((program *)request.program);
}

reply *jobs_compile(fetch_job *const *jobs, size_t count, const supply *s, worker *w) {
    code_request *requests = calloc(count, sizeof *requests);
    if (!requests)
        return NULL;
    compiled result = {0};
    jit_status status = JIT_OK;
    for (size_t i = 0; status == JIT_OK && i < count; i++)
        status = parse(jobs[i], &requests[i]);
    if (status == JIT_OK)
        status = supply_compile_stamped(s, w, requests, count, &result);
    reply *r = reply_encode(wire_reply_of(status, text_slice(&result.code)));
    for (size_t i = 0; i < count; i++)
        program_free((program *)requests[i].program);
    free(requests);
    text_add(&jobs[0]->stamp, text_string(&result.stamp));
    compiled_free(&result);
    return r;
}
