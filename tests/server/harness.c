#include "harness.h"

#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <glob.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { GENEROUS_SECONDS = 60 };

static client *test_client(client *c) {
    static arena strings;
    assert_ok(client_init(c, getenv("HIPJIT_SOCKET"), &strings));
    return c;
}

static client_outcome ask_status(text *report) {
    return client_ask(test_client(&(client){0}),
                      &(wire_request){.kind = WIRE_STATUS, .format = "json"}, NULL, report);
}

static bool daemon_answers(void) {
    text report = {0};
    client_outcome outcome = ask_status(&report);
    text_free(&report);
    return outcome == CLIENT_DONE;
}

static const char *write_compiler(void) {
    const char *path = sandbox_path("gated-cc");
    if (access(path, X_OK) == 0)
        return path;
    sandbox_write("gated-cc", slice_of(formatted("#!/bin/sh\n"
                                                 "echo $PPID > %s\n"
                                                 "while [ -e %s ]; do sleep 0.01; done\n"
                                                 "grep -rqw %d \"$TMPDIR\" && kill -KILL $PPID\n"
                                                 "grep -rqw %d \"$TMPDIR\" && exec sleep 100\n"
                                                 "exec cc \"$@\"\n",
                                                 sandbox_path("worker.pid"), sandbox_path("gate"),
                                                 CRASHING, HANGING)));
    cr_assert(chmod(path, 0700) == 0);
    return path;
}

process daemon_start(const char *const *options) {
    const char *words[16] = {"env", formatted("HIPJIT_CC=%s", write_compiler()),
                             formatted("HIPJIT_CACHE_DIR=%s", sandbox_path("daemon-cache")),
                             build_path("hipjit"), "serve"};
    for (size_t i = 0; options[i]; i++)
        words[5 + i] = options[i];
    process daemon = process_start(words);
    wait_until(daemon_answers() || !process_is_alive(daemon.pid));
    cr_assert(process_is_alive(daemon.pid), "%s", read_whole(daemon.err_path).data);
    return daemon;
}

outcome daemon_finish(process daemon) {
    outcome o = process_finish(daemon);
    cr_assert_eq(o.status, 0, "the daemon ended with %d: %s", o.status, o.err);
    return o;
}

void daemon_stop(process daemon) {
    kill(daemon.pid, SIGTERM);
    daemon_finish(daemon);
}

void daemon_kill(process daemon) {
    kill(daemon.pid, SIGKILL);
    cr_assert_eq(process_finish(daemon).status, 128 + SIGKILL);
}

int64_t metric(const char *name) {
    text report = {0};
    cr_assert(ask_status(&report) == CLIENT_DONE, "%s", jit_last_error());
    json_t *root = json_loads(report.data, 0, NULL);
    json_int_t value = 0;
    cr_assert(json_unpack(root, "{s:I}", name, &value) == 0, "no %s in %s", name, report.data);
    json_decref(root);
    text_free(&report);
    return value;
}

void gate_close(void) {
    unlink(sandbox_path("worker.pid"));
    sandbox_write("gate", slice_of(""));
}

void gate_open(void) {
    cr_assert(unlink(sandbox_path("gate")) == 0);
}

static pid_t pid_in(const char *path) {
    text contents = {0};
    file_read(path, 4096, &contents);
    pid_t pid = (pid_t)strtol(text_string(&contents), NULL, 10);
    text_free(&contents);
    return pid;
}

pid_t compiling_worker(void) {
    const char *path = sandbox_path("worker.pid");
    pid_t pid = 0;
    wait_until((pid = pid_in(path)) > 0);
    return pid;
}

static pid_t find_executor(pid_t daemon) {
    glob_t files = {0};
    glob("/proc/[0-9]*/stat", 0, NULL, &files);
    pid_t found = 0;
    for (size_t i = 0; i < files.gl_pathc && !found; i++) {
        static const char name[] = "(hipjit-executor) ";
        text line = {0};
        file_read(files.gl_pathv[i], 4096, &line);
        const char *at = strstr(text_string(&line), name); // then the state, and the parent
        if (at && strtol(at + sizeof name, NULL, 10) == daemon)
            found = (pid_t)strtol(line.data, NULL, 10);
        text_free(&line);
    }
    globfree(&files);
    return found;
}

pid_t executor_of(process daemon) {
    pid_t pid = 0;
    wait_until((pid = find_executor(daemon.pid)) > 0);
    return pid;
}

size_t entries_in_proc(process p, const char *folder) {
    glob_t entries = {0};
    cr_assert(glob(formatted("/proc/%d/%s/*", p.pid, folder), 0, NULL, &entries) == 0);
    size_t count = entries.gl_pathc;
    globfree(&entries);
    return count;
}

const char *adder(int addend) {
    return formatted("x + %d", addend);
}

bool adds_rightly(jit_context *context, int addend) {
    int32_t in[] = {1, -7, 100}, out[3] = {0};
    jit_kernel *k = jit_unary_in(context, adder(addend), I32);
    return k && jit_apply(k, out, in, 3, NULL) == JIT_OK && out[0] == 1 + addend &&
           out[1] == addend - 7 && out[2] == 100 + addend;
}

process adder_start(int addend) {
    return process_start((const char *const[]){build_path("hipjit"), "run", adder(addend),
                                               "--dtype", "i32", "--values", "1,2", NULL});
}

void adder_finish(process p, int addend) {
    outcome o = process_finish(p);
    cr_assert_str_eq(o.out, formatted("%d\n%d\n", addend + 1, addend + 2), "%s%s", o.out, o.err);
    cr_assert_eq(o.status, 0, "%s", o.err);
}

int raw_connect(void) {
    int socket = -1;
    cr_assert(client_connect(test_client(&(client){0}), &socket) == CLIENT_DONE, "%s",
              jit_last_error());
    return socket;
}

wire_request fetch_request(const char *kernel) {
    return (wire_request){
        .kind = WIRE_FETCH,
        .fetch = {.build = "", .compiler = "", .target = "cpu", .variant = "dense"},
        .dtype = "i32",
        .text = slice_of(kernel)};
}

void raw_send(int socket, const wire_request *request) {
    text message = {0};
    assert_ok(wire_write_request(request, &message));
    cr_assert(message_send(socket, &message, clock_now() + GENEROUS_SECONDS) || errno == EPIPE);
    text_free(&message);
}

wire_reply raw_receive(int socket) {
    text body = {0};
    wire_reply reply = {WIRE_WORKING};
    double deadline = clock_now() + GENEROUS_SECONDS;
    while (reply.verdict == WIRE_WORKING) {
        cr_assert(message_receive(socket, &body, WIRE_MAX_REPLY, deadline), "%s", strerror(errno));
        assert_ok(wire_read_reply(text_slice(&body), &reply));
    }
    reply.payload = slice_of(formatted("%s", reply.payload.data));
    text_free(&body);
    return reply;
}

wire_reply raw_ask(const wire_request *request) {
    int socket = raw_connect();
    raw_send(socket, request);
    wire_reply reply = raw_receive(socket);
    close(socket);
    return reply;
}

void assert_hung_up(int socket) {
    text body = {0};
    double deadline = clock_now() + GENEROUS_SECONDS;
    while (message_receive(socket, &body, WIRE_MAX_REPLY, deadline))
        continue;
    cr_assert_eq(errno, EPIPE, "%s", strerror(errno));
    text_free(&body);
    close(socket);
}

int mock_listen(const char *path) {
    struct sockaddr_un address;
    assert_ok(client_address(&(client){.path = path}, &address));
    int listening = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(bind(listening, (struct sockaddr *)&address, sizeof address) == 0);
    cr_assert(listen(listening, 16) == 0);
    return listening;
}
