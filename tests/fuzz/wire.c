// The bytes as a request, as a reply and as a user's source. Each is refused or means exactly
// those bytes.
#include "fuzz.h"

#include "client/wire.h"
#include "supply/source_job.h"
#include "supply/user_source.h"

#include <string.h>

static void check_source(slice bytes) {
    arena memory = {0};
    jit_source_code code;
    const char *entry = user_source_entry(bytes);
    if (user_source_read(bytes, &memory, &code) == JIT_OK) {
        compile_job job = {0};
        require(strcmp(entry, code.entry) == 0);
        require(target_parse(slice_of("gfx942"), &job.target) == JIT_OK);
        require(source_job_describe(bytes, &memory, &job) == JIT_OK);
    }
    arena_free(&memory);
}

static void check_request(slice body, text *again) {
    wire_request request;
    if (wire_read_request(body, &request) != JIT_OK)
        return;
    require(wire_write_request(&request, again) == JIT_OK);
    require(slices_equal(wire_body(text_slice(again)), body));
    if (request.kind == WIRE_FETCH && request.fetch.is_source)
        check_source(request.text);
}

static void check_reply(slice body, text *again) {
    wire_reply reply;
    if (wire_read_reply(body, &reply) != JIT_OK)
        return;
    require(wire_write_reply(&reply, again) == JIT_OK);
    require(slices_equal(wire_body(text_slice(again)), body));
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    text again = {0};
    check_request((slice){data, size}, &again);
    check_reply((slice){data, size}, &again);
    // On its own too, as few mutations keep both its lengths and those of a request around it.
    check_source((slice){data, size});
    text_free(&again);
    return 0;
}
