#include "compiler/job.h"

void compiled_free(compiled *c) {
    text_free(&c->code);
    text_free(&c->stamp);
    c->is_unfit = false;
}

static void put_strings(text *message, const char *const *strings, size_t count) {
    message_put_u32(message, (uint32_t)count);
    for (size_t i = 0; i < count; i++)
        message_put_string(message, strings[i]);
}

void job_write(const compile_job *job, text *message) {
    message_begin(message);
    message_put_u32(message, WORKER_PROTOCOL);
    message_put_string(message, job->target.name);
    message_put_string(message, job->compiler);
    message_put_string(message, job->scratch);
    message_put_string(message, job->source);
    message_put_string(message, job->user_entry ?: "");
    put_strings(message, job->options, job->option_count);
    put_strings(message, job->hints, job->hint_count);
    message_put_u32(message, (uint32_t)job->header_count);
    for (size_t i = 0; i < job->header_count; i++) {
        message_put_string(message, job->headers[i].name);
        message_put_string(message, job->headers[i].text);
    }
}

// Reads a count, and gives room for that many items. On failure the count is zero.
static void *get_room(message_reader *reader, arena *a, size_t item_size, size_t *count) {
    *count = message_get_u32(reader);
    void *room = *count <= reader->rest.size ? arena_alloc(a, *count * item_size) : NULL;
    reader->failed |= !room;
    *count = room ? *count : 0;
    return room;
}

static const char *const *get_strings(message_reader *reader, arena *a, size_t *count) {
    const char **strings = get_room(reader, a, sizeof *strings, count);
    for (size_t i = 0; i < *count; i++)
        strings[i] = message_get_string(reader);
    return strings;
}

jit_status job_read(slice message, arena *a, compile_job *job) {
    message_reader reader = {.rest = message};
    if (message_get_u32(&reader) != WORKER_PROTOCOL)
        return fail(JIT_ERROR_COMPILE, "hipjit-worker and the library are of different versions");
    TRY(target_parse(message_get_bytes(&reader), &job->target));
    job->compiler = message_get_string(&reader);
    job->scratch = message_get_string(&reader);
    job->source = message_get_string(&reader);
    const char *entry = message_get_string(&reader);
    job->user_entry = *entry ? entry : NULL;
    job->options = get_strings(&reader, a, &job->option_count);
    job->hints = get_strings(&reader, a, &job->hint_count);
    named_header *headers = get_room(&reader, a, sizeof *headers, &job->header_count);
    for (size_t i = 0; i < job->header_count; i++) {
        headers[i].name = message_get_string(&reader);
        headers[i].text = message_get_string(&reader);
    }
    job->headers = headers;
    return reader.failed ? fail(JIT_ERROR_COMPILE, "hipjit-worker got a malformed request")
                         : JIT_OK;
}

void job_write_reply(jit_status status, const compiled *result, text *message) {
    message_begin(message);
    message_put_u32(message, status);
    message_put_bytes(message, status ? slice_of(jit_last_error()) : text_slice(&result->code));
    message_put_bytes(message, text_slice(&result->stamp));
    message_put_u32(message, result->is_unfit);
}

jit_status job_read_reply(slice message, compiled *result) {
    message_reader reader = {.rest = message};
    uint32_t status = message_get_u32(&reader);
    slice payload = message_get_bytes(&reader), stamp = message_get_bytes(&reader);
    bool is_unfit = message_get_u32(&reader);
    if (reader.failed || status > JIT_ERROR_SYSTEM)
        return fail(JIT_ERROR_COMPILE, "hipjit-worker sent a malformed reply");
    text_append(&result->stamp, stamp.data, stamp.size);
    result->is_unfit = status != JIT_OK && is_unfit;
    if (status != JIT_OK)
        return fail((jit_status)status, "%s", payload.data);
    text_append(&result->code, payload.data, payload.size);
    TRY(text_status(&result->code));
    return text_status(&result->stamp);
}
