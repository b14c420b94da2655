// One compile, and the messages that carry it to a worker and back.
#pragma once

#include "base/arena.h"
#include "base/message.h"
#include "base/target.h"

enum { WORKER_PROTOCOL = 3, MAX_WORKER_MESSAGE = 256 << 20 };

typedef struct {
    const char *name, *text;
} named_header;

typedef struct {
    target target;
    const char *compiler; // a library, or for the CPU a program
    const char *scratch;  // a folder that does not exist yet, for the compiler's temporary files
    const char *source;
    const char *const *options;
    size_t option_count;
    // Dropped, one by one, if this compiler says that it does not know them.
    const char *const *hints;
    size_t hint_count;
    const named_header *headers;
    size_t header_count;
    // Set only for a user's source, which must define this kernel and may read no file on disk.
    const char *user_entry;
} compile_job;

// A zeroed one is empty.
typedef struct {
    text code;
    text stamp;    // of the compiler's files: see stamp_is_current()
    bool is_unfit; // the compile failed because the compiler cannot load, or lacks the target
} compiled;

void compiled_free(compiled *c);

void job_write(const compile_job *job, text *message);
// The job points into the message and the arena.
jit_status job_read(slice message, arena *a, compile_job *job);

// With a failing status, the reply carries this thread's last error, and reading it sets that.
void job_write_reply(jit_status status, const compiled *result, text *message);
jit_status job_read_reply(slice message, compiled *result);
