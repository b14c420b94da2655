#include "client/wire.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <stdlib.h>

static const wire_request run = {
    .kind = WIRE_RUN,
    .dtype = "f16",
    .text = {"x\0y", 3},
    .run = {1, 1, 1, .scalars = {{.value.integer = -5, .kind = JIT_SIGNED}},
            .tensors = {{"f16", 0, 8, 2, {3, 4}, {-4, 1}}, {"f32", 1, 1ULL << 40, 0}}}};

// In a buffer of exactly its size, so that the sanitizers see any read beyond it.
static jit_status read_copy(slice body) {
    char *copy = malloc(MAX(body.size, 1));
    memcpy(copy, body.data, body.size);
    wire_request request;
    jit_status status = wire_read_request((slice){copy, body.size}, &request);
    text again = {0};
    if (status == JIT_OK) {
        assert_ok(wire_write_request(&request, &again));
        cr_assert(slices_equal(wire_body(text_slice(&again)), body));
    }
    text_free(&again);
    free(copy);
    return status;
}

Test(wire, a_request_is_read_whole_or_not_at_all) {
    text message = {0};
    assert_ok(wire_write_request(&run, &message));
    slice body = wire_body(text_slice(&message));
    assert_ok(read_copy(body));
    for (size_t size = 0; size < body.size; size++)
        assert_fails(read_copy((slice){body.data, size}), JIT_ERROR_ARGUMENT, "cut short");
    assert_fails(read_copy((slice){body.data, body.size + 1}), JIT_ERROR_ARGUMENT, "bytes follow");
    text_free(&message);
}

Test(wire, a_damaged_request_is_refused_or_means_exactly_its_bytes) {
    text message = {0};
    uint64_t seed = 1;
    int refused = 0;
    for (int i = 0; i < 5000; i++) {
        assert_ok(wire_write_request(&run, &message));
        int64_t at = random_between(&seed, MESSAGE_HEADER_SIZE, (int64_t)message.size - 1);
        message.data[at] = (char)(random_next(&seed) >> (i % 2 ? 56 : 59));
        refused += read_copy(wire_body(text_slice(&message))) != JIT_OK;
    }
    cr_assert(refused > 0 && refused < 5000);
    text_free(&message);
}
