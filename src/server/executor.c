#include "server/executor.h"

#include "base/clock.h"
#include "base/wait.h"
#include "client/region.h"
#include "jit/kernel.h"
#include "server/background.h"
#include "server/job.h"
#include "server/mappings.h"
#include "server/transfer.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TRANSFER_SECONDS = 3600, // the daemon may be stopped for long, and its death ends this process
    EXPIRY_MILLISECONDS = 1000,
    MAX_SPELLINGS = 4096, // a context never unloads a kernel, so then a new executor takes over
};

typedef struct {
    jit_context *context;
    mappings mappings;
} executor;

// See region_mark_in_use().
static jit_status begin_writing(const wire_run *r, const message_files *files, int connection) {
    for (unsigned i = r->input_count; i < r->input_count + r->output_count; i++)
        TRY(region_mark_in_use(files->files[r->tensors[i].memory]));
    if (poll(&(struct pollfd){.fd = connection}, 1, 0) != 0)
        return fail(JIT_ERROR_SYSTEM, "the client has gone");
    return JIT_OK;
}

// The client's connection comes after its memory.
static jit_status run(executor *e, jit_kernel *k, const wire_run *r, message_files files) {
    if (!files.count)
        return fail(JIT_ERROR_SYSTEM, "the executor has too many open files");
    int connection = files.files[--files.count];
    mapping memory[JIT_MAX_TENSORS];
    jit_tensor tensors[JIT_MAX_TENSORS];
    TRY(mappings_get(&e->mappings, &files, memory));
    for (unsigned i = 0; i < r->input_count + r->output_count; i++)
        TRY(mappings_locate(&r->tensors[i], i, memory, files.count, &tensors[i]));
    TRY(begin_writing(r, &files, connection));
    jit_call call = {.inputs = tensors,
                     .input_count = r->input_count,
                     .outputs = tensors + r->input_count,
                     .output_count = r->output_count,
                     .scalars = r->scalars,
                     .scalar_count = r->scalar_count};
    return e->context->device.backend == BACKEND_CPU ? jit_launch(k, &call)
                                                     : transfer_launch(k, &call);
}

static jit_status act(executor *e, slice body, const message_files *files, slice *answer) {
    wire_request request;
    TRY(wire_read_request(body, &request));
    const char *target = jit_target(e->context); // this also chooses the device
    if (!target)
        return jit_last_status();
    if (request.kind == WIRE_DEVICE) {
        *answer = slice_of(target);
        return JIT_OK;
    }
    jit_dtype dtype = JIT_NO_DTYPE;
    jit_kernel *k = NULL;
    TRY(wire_dtype(request.dtype, &dtype));
    TRY(kernel_intern(e->context, request.text, dtype, &k));
    return request.kind == WIRE_RUN ? run(e, k, &request.run, *files) : jit_prepare(k);
}

static bool serve_one(executor *e, text *message) {
    struct pollfd request = {.fd = STDIN_FILENO, .events = POLLIN};
    do
        mappings_expire(&e->mappings);
    while (poll(&request, 1, EXPIRY_MILLISECONDS) == 0);
    message_files files = {0};
    if (!message_receive_with(STDIN_FILENO, message, &files, WIRE_MAX_REQUEST,
                              clock_now() + TRANSFER_SECONDS))
        return false;
    slice answer = {0};
    jit_status status = act(e, text_slice(message), &files, &answer);
    message_files_close(&files);
    bool awaits_code = status != JIT_OK && was_interrupted();
    wire_reply contents = awaits_code ? (wire_reply){WIRE_WORKING} : wire_reply_of(status, answer);
    // A GPU's errors stick to its context. Refusing input before replying makes the daemon's next
    // send fail, so that it starts another executor and loses no request.
    if (status == JIT_ERROR_DEVICE || e->context->kernels_by_text.count >= MAX_SPELLINGS)
        shutdown(STDIN_FILENO, SHUT_RD);
    return wire_write_reply(&contents, message) == JIT_OK &&
           message_send(STDIN_FILENO, message, clock_now() + TRANSFER_SECONDS);
}

jit_status executor_run(void) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode))
        return fail(JIT_ERROR_ARGUMENT, EXECUTOR_OPTION " is for the daemon's own use");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "hipjit-executor");
    // The daemon may have been started from a shell that is set up for its clients.
    static executor e;
    e.context = jit_context_create(&(jit_options){
        .device = remote_is_named(environment_get("HIPJIT_DEVICE")) ? "" : NULL, .record = ""});
    if (!e.context)
        return jit_last_status();
    e.context->modules.fetch = background_fetch;
    text message = {0};
    while (serve_one(&e, &message))
        continue;
    text_free(&message);
    return JIT_OK;
}
