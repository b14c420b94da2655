#include "client/wire.h"

static void put_run(text *message, const wire_run *run) {
    message_put_u32(message, run->input_count);
    message_put_u32(message, run->output_count);
    message_put_u32(message, run->scalar_count);
    for (uint32_t i = 0; i < run->input_count + run->output_count; i++) {
        const wire_tensor *t = &run->tensors[i];
        message_put_string(message, t->dtype);
        message_put_u32(message, t->memory);
        message_put_u64(message, t->offset);
        message_put_u32(message, t->rank);
        for (uint32_t axis = 0; axis < t->rank; axis++) {
            message_put_u64(message, (uint64_t)t->shape[axis]);
            message_put_u64(message, (uint64_t)t->strides[axis]);
        }
    }
    for (uint32_t i = 0; i < run->scalar_count; i++) {
        message_put_u32(message, run->scalars[i].kind);
        message_put_u64(message, run->scalars[i].value.natural);
    }
}

static void put_fetch(text *message, const wire_fetch *fetch) {
    message_put_u32(message, fetch->stored_only);
    message_put_string(message, fetch->build);
    message_put_string(message, fetch->compiler);
    message_put_u32(message, fetch->is_source);
    message_put_string(message, fetch->target);
    message_put_string(message, fetch->variant);
}

static bool names_kernel(wire_kind kind) {
    return kind == WIRE_FETCH || kind == WIRE_RUN || kind == WIRE_PREPARE;
}

jit_status wire_write_request(const wire_request *request, text *message) {
    message_begin(message);
    message_put_u32(message, WIRE_VERSION);
    message_put_u32(message, request->kind);
    if (request->kind == WIRE_FETCH)
        put_fetch(message, &request->fetch);
    if (names_kernel(request->kind)) {
        message_put_string(message, request->dtype);
        message_put_bytes(message, request->text);
    }
    if (request->kind == WIRE_RUN)
        put_run(message, &request->run);
    if (request->build)
        message_put_string(message, request->build);
    if (request->kind == WIRE_STATUS)
        message_put_string(message, request->format);
    if (message->size > MESSAGE_HEADER_SIZE + WIRE_MAX_REQUEST)
        return fail(JIT_ERROR_ARGUMENT, "the request is over the daemon's limit of %d bytes",
                    WIRE_MAX_REQUEST);
    return message_finish(message);
}

// A larger number is malformed, and reads as zero.
static uint32_t get_at_most(message_reader *reader, uint32_t most) {
    uint32_t value = message_get_u32(reader);
    reader->failed |= value > most;
    return reader->failed ? 0 : value;
}

static void get_run(message_reader *reader, wire_run *run) {
    run->input_count = get_at_most(reader, JIT_MAX_TENSORS);
    run->output_count = get_at_most(reader, JIT_MAX_TENSORS - run->input_count);
    run->scalar_count = get_at_most(reader, JIT_MAX_SCALARS);
    for (uint32_t i = 0; i < run->input_count + run->output_count; i++) {
        wire_tensor *t = &run->tensors[i];
        t->dtype = message_get_string(reader);
        t->memory = message_get_u32(reader);
        t->offset = message_get_u64(reader);
        t->rank = get_at_most(reader, WIRE_MAX_RANK);
        for (uint32_t axis = 0; axis < t->rank; axis++) {
            t->shape[axis] = (int64_t)message_get_u64(reader);
            t->strides[axis] = (int64_t)message_get_u64(reader);
        }
    }
    for (uint32_t i = 0; i < run->scalar_count; i++) {
        run->scalars[i].kind = get_at_most(reader, JIT_UNSIGNED);
        run->scalars[i].value.natural = message_get_u64(reader);
    }
}

static void get_fetch(message_reader *reader, wire_fetch *fetch) {
    fetch->stored_only = get_at_most(reader, 1);
    fetch->build = message_get_string(reader);
    fetch->compiler = message_get_string(reader);
    fetch->key = reader->rest;
    fetch->is_source = get_at_most(reader, 1);
    fetch->target = message_get_string(reader);
    fetch->variant = message_get_string(reader);
}

static jit_status check_version(message_reader *reader) {
    uint32_t version = message_get_u32(reader);
    if (reader->failed || version == WIRE_VERSION)
        return JIT_OK;
    return fail(JIT_ERROR_ARGUMENT, "protocol version %u was received, where %d is spoken", version,
                WIRE_VERSION);
}

static jit_status check_end(const message_reader *reader, const char *what) {
    if (reader->failed || reader->rest.size)
        return fail(JIT_ERROR_ARGUMENT, "the %s is malformed: %s", what,
                    reader->failed ? "a field is cut short or out of range"
                                   : "bytes follow its last field");
    return JIT_OK;
}

jit_status wire_read_request(slice body, wire_request *request) {
    message_reader reader = {.rest = body};
    TRY(check_version(&reader));
    request->kind = get_at_most(&reader, WIRE_STOP);
    reader.failed |= request->kind < WIRE_FETCH;
    if (request->kind == WIRE_FETCH)
        get_fetch(&reader, &request->fetch);
    if (names_kernel(request->kind)) {
        request->dtype = message_get_string(&reader);
        request->text = message_get_bytes(&reader);
    }
    if (request->kind == WIRE_RUN)
        get_run(&reader, &request->run);
    bool has_build = (request->kind == WIRE_RUN || request->kind == WIRE_PREPARE) &&
                     reader.rest.size > sizeof(uint32_t);
    request->build = has_build ? message_get_string(&reader) : NULL;
    if (request->kind == WIRE_STATUS)
        request->format = message_get_string(&reader);
    return check_end(&reader, "request");
}

jit_status wire_write_reply(const wire_reply *reply, text *message) {
    message_begin(message);
    message_put_u32(message, WIRE_VERSION);
    message_put_u32(message, reply->verdict);
    message_put_u32(message, reply->status);
    message_put_bytes(message, reply->payload);
    return message_finish(message);
}

jit_status wire_read_reply(slice body, wire_reply *reply) {
    message_reader reader = {.rest = body};
    TRY(check_version(&reader));
    reply->verdict = get_at_most(&reader, WIRE_WORKING);
    reply->status = get_at_most(&reader, JIT_ERROR_SYSTEM);
    reply->payload = message_get_bytes(&reader);
    reader.failed |= (reply->verdict == WIRE_FAILED) != (reply->status != JIT_OK);
    return check_end(&reader, "reply");
}

wire_reply wire_reply_of(jit_status status, slice payload) {
    return status ? (wire_reply){WIRE_FAILED, status, slice_of(jit_last_error())}
                  : (wire_reply){WIRE_DONE, JIT_OK, payload};
}
