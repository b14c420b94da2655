#include "server/job.h"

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
    j->is_source = request.fetch.is_source;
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
    reply_drop(j->found);
    free(j);
}

// A parsed kernel is many times the size of its text, so none is kept while its job is queued.
static jit_status parse(const fetch_job *j, code_request *request) {
    *request = (code_request){
        .text = j->text, .dtype = j->dtype, .variant = j->variant, .target = &j->target};
    if (j->is_source)
        return JIT_OK;
    request->program = program_parse(j->text, j->dtype, NULL);
    if (!request->program)
        return jit_last_status();
    return variant_describe(request->program, &j->target, j->variant, &(kernel_variant){0});
}

void job_look_up(fetch_job *j, const supply *s) {
    code_request request;
    text code = {0};
    jit_status status = parse(j, &request);
    // It starts with a letter, as no request's own key does.
    if (status == JIT_OK && request.program && strlen(request.program->canonical) <= MAX_MEANING) {
        text_format(&j->meaning, "%s %s %s", variant_name(j->variant), j->target.name,
                    request.program->canonical);
        status = text_status(&j->meaning);
    }
    if (status != JIT_OK)
        text_free(&j->meaning);
    if (status != JIT_OK || supply_find(s, &request, &code, &j->found_in))
        j->found = reply_encode(wire_reply_of(status, text_slice(&code)));
    text_free(&code);
    program_free((program *)request.program);
}

reply *jobs_compile(fetch_job *const *jobs, size_t count, supply *s, worker *w) {
    code_request *requests = calloc(count, sizeof *requests);
    if (!requests)
        return NULL;
    text code = {0};
    jit_status status = JIT_OK;
    for (size_t i = 0; status == JIT_OK && i < count; i++)
        status = parse(jobs[i], &requests[i]);
    if (status == JIT_OK)
        status = supply_compile(s, w, requests, count, &code);
    reply *r = reply_encode(wire_reply_of(status, text_slice(&code)));
    for (size_t i = 0; i < count; i++)
        program_free((program *)requests[i].program);
    free(requests);
    text_free(&code);
    return r;
}
