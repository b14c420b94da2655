// Messages over a stream socket: a 32-bit length, then that many bytes of fields. Integers are
// little-endian. A string is a 32-bit length, the bytes, and a zero byte that the length omits.
#pragma once

#include "base/text.h"

#include <sys/types.h>

enum { MESSAGE_HEADER_SIZE = 4 };

// Empties the buffer and leaves room for the length, which message_finish() fills in.
void message_begin(text *message);
void message_put_u32(text *message, uint32_t value);
void message_put_u64(text *message, uint64_t value);
void message_put_bytes(text *message, slice bytes);
void message_put_string(text *message, const char *string);
jit_status message_finish(text *message);

// Reading past the end, or a malformed field, sets `failed` and gives zero or "". Strings point
// into the message.
typedef struct {
    slice rest;
    bool failed;
} message_reader;

uint32_t message_get_u32(message_reader *reader);
uint64_t message_get_u64(message_reader *reader);
slice message_get_bytes(message_reader *reader);
// As message_get_bytes(), but a zero byte inside is malformed.
const char *message_get_string(message_reader *reader);

// Blocking transfers that end by a deadline and never raise SIGPIPE. On failure errno is ETIMEDOUT,
// EPIPE when the peer has gone, EMSGSIZE past the limit, ECANCELED after an interrupt (see wait.h),
// or the system's own.
bool message_send(int socket, text *message, double deadline);
bool message_receive(int socket, text *body, size_t limit, double deadline);

// Open files that travel with a message's first byte. A zeroed set is empty.
typedef struct {
    int files[JIT_MAX_TENSORS + 1]; // the daemon adds one for its executor
    unsigned count;
} message_files;

void message_files_close(message_files *files);

// `files` may be NULL. Those that are received are the caller's to close, after a failure too.
bool message_send_with(int socket, slice whole, const message_files *files, double deadline);
bool message_receive_with(int socket, text *body, message_files *files, size_t limit,
                          double deadline);
// One recv() that does not wait. Files are added to the set, and dropped if it has no room.
ssize_t message_read_some(int socket, char *data, size_t size, message_files *files);
