// The daemon's messages, as docs/protocol.md gives them. The readers are pure functions of the
// bytes, and what they fill points into those bytes.
#pragma once

#include "base/message.h"

enum {
    WIRE_VERSION = 1,
    WIRE_MAX_REQUEST = 8 << 20, // bytes after the length
    WIRE_MAX_REPLY = 256 << 20,
    WIRE_MAX_RANK = 8,
    WIRE_BEAT_MILLISECONDS = 250, // between the signs of life that a waiting client gets
};

#define ANOTHER_BUILD "the daemon is another build of hipjit"

typedef enum {
    WIRE_FETCH = 1,
    WIRE_RUN,
    WIRE_PREPARE,
    WIRE_DEVICE,
    WIRE_STATUS,
    WIRE_STOP
} wire_kind;

typedef struct {
    bool stored_only, is_source;
    const char *build, *compiler; // "" for any
    const char *target, *variant;
    slice key; // set by the reader: the fields that decide the code
} wire_fetch;

typedef struct {
    const char *dtype;
    uint32_t memory; // which of the files that came with the message
    uint64_t offset; // in bytes, of the element at index (0, ..., 0)
    uint32_t rank;
    int64_t shape[WIRE_MAX_RANK], strides[WIRE_MAX_RANK];
} wire_tensor;

typedef struct {
    uint32_t input_count, output_count, scalar_count;
    wire_tensor tensors[JIT_MAX_TENSORS]; // the inputs, then the outputs
    jit_scalar scalars[JIT_MAX_SCALARS];
} wire_run;

typedef struct {
    wire_kind kind;
    const char *dtype; // the kernel of FETCH, RUN and PREPARE: "" for a definition
    slice text;
    const char *format; // of STATUS
    const char *build;  // that may end RUN and PREPARE; NULL for any
    wire_fetch fetch;
    wire_run run;
} wire_request;

typedef enum { WIRE_DONE, WIRE_FAILED, WIRE_DECLINED, WIRE_WORKING } wire_verdict;

typedef struct {
    wire_verdict verdict;
    jit_status status;
    slice payload; // the answer, or why there is none
} wire_reply;

// The writers leave a whole message in the buffer. The readers take what follows its length.
jit_status wire_write_request(const wire_request *request, text *message);
jit_status wire_read_request(slice body, wire_request *request);
jit_status wire_write_reply(const wire_reply *reply, text *message);
jit_status wire_read_reply(slice body, wire_reply *reply);

// DONE with the payload, or FAILED with this thread's last error.
wire_reply wire_reply_of(jit_status status, slice payload);

static inline slice wire_body(slice message) {
    return (slice){message.data + MESSAGE_HEADER_SIZE, message.size - MESSAGE_HEADER_SIZE};
}
