// A real daemon in the test's sandbox, and ways to hold it at each stage.
#pragma once

#include "client/client.h"
#include "support/process.h"
#include "support/sandbox.h"

// The daemon's compiler is a script around cc. It waits while the gate is closed, kills its worker
// on meeting the number CRASHING, and hangs on HANGING. The daemon has a cache of its own.
#define CRASHING 424242
#define HANGING 515151

// The options end with NULL. It returns once the daemon answers.
process daemon_start(const char *const *options);
#define SERVE(...) daemon_start((const char *const[]){__VA_ARGS__, NULL})
// Asserts a clean exit, which under the sanitizers also means no leak.
outcome daemon_finish(process daemon);
void daemon_stop(process daemon);
void daemon_kill(process daemon);

int64_t metric(const char *name);
void gate_close(void);
void gate_open(void);
// These wait for the process to exist.
pid_t compiling_worker(void);
pid_t executor_of(process daemon);
// How many open files ("fd") or threads ("task") the process has.
size_t entries_in_proc(process p, const char *folder);

// "x + addend" on i32, which is a new kernel for each addend.
const char *adder(int addend);
// Compiles or finds the adder, runs it on host memory, and checks the results.
bool adds_rightly(jit_context *context, int addend);
// The same in a process of its own.
process adder_start(int addend);
void adder_finish(process p, int addend);

int raw_connect(void);
wire_request fetch_request(const char *kernel);
void raw_send(int socket, const wire_request *request);
// Passes over signs of life. The payload lasts until the test ends, up to its first zero byte.
wire_reply raw_receive(int socket);
wire_reply raw_ask(const wire_request *request);
// Reads until the daemon hangs up, and closes the socket.
void assert_hung_up(int socket);
// Listens on the test's socket in the daemon's place.
int mock_listen(const char *path);
