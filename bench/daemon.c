// The daemon's figures, each beside its baseline. It starts a daemon of its own, on the CPU.
//
//   build/bench/daemon [herd] [hit] [busy] [crowd] [run]
#include "timing.h"

#include "base/files.h"
#include "client/client.h"

#include <jansson.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAMPLES = 20000, ROUND = 500, MAX_ECHO = 1 << 16 };

static char folder[] = "/tmp/hipjit-bench-XXXXXX";
static client the_daemon, the_echo;
static pid_t daemon_pid;
static const char silu[] = "x/(1+expf(-x))";

static const char *in_folder(const char *name) {
    char *path = NULL;
    REQUIRE(asprintf(&path, "%s/%s", folder, name) > 0);
    return path;
}

// The child does not outlive the benchmark.
static pid_t fork_child(void) {
    fflush(stdout);
    pid_t pid = fork();
    REQUIRE(pid >= 0);
    if (pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid;
}

static bool succeeds(pid_t pid) {
    int status = -1;
    return waitpid(pid, &status, 0) == pid && status == 0;
}

static long long metric(const char *name) {
    text report = {0};
    wire_request request = {.kind = WIRE_STATUS, .format = "json"};
    if (client_ask(&the_daemon, &request, NULL, &report) != CLIENT_DONE)
        return -1;
    json_t *root = json_loads(report.data, 0, NULL);
    json_int_t value = 0;
    REQUIRE(json_unpack(root, "{s:I}", name, &value) == 0);
    json_decref(root);
    text_free(&report);
    return value;
}

static void start_daemon(void) {
    char build[PATH_MAX], program[PATH_MAX + 16];
    REQUIRE(realpath("/proc/self/exe", build));
    snprintf(program, sizeof program, "%.*s/../hipjit", (int)(strrchr(build, '/') - build), build);
    if ((daemon_pid = fork_child()) == 0)
        _exit(execl(program, program, "serve", NULL));
    while (metric("pid") < 0)
        REQUIRE(usleep(1000) == 0 && waitpid(daemon_pid, NULL, WNOHANG) == 0);
}

static double daemon_megabytes(const char *field) {
    char path[64];
    text status = {0};
    snprintf(path, sizeof path, "/proc/%d/status", daemon_pid);
    REQUIRE(file_read(path, 1 << 20, &status) == JIT_OK && strstr(status.data, field));
    double kibibytes = strtod(strstr(status.data, field) + strlen(field), NULL);
    text_free(&status);
    return kibibytes * 1024 / 1e6;
}

static wire_request fetch_of(const char *kernel) {
    return (wire_request){
        .kind = WIRE_FETCH,
        .fetch = {.build = "", .compiler = "", .target = "cpu", .variant = "dense"},
        .dtype = "f16",
        .text = slice_of(kernel)};
}

static int connect_to(const client *c) {
    struct sockaddr_un address;
    int connected = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(client_address(c, &address) == JIT_OK &&
            connect(connected, (struct sockaddr *)&address, sizeof address) == 0);
    return connected;
}

static void herd(void) {
    pid_t ranks[64];
    int start[2], right = 0;
    REQUIRE(pipe(start) == 0);
    long long before = metric("compiles");
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        if ((ranks[i] = fork_child()) == 0) {
            int32_t x = (int32_t)i, y = 0;
            close(start[1]);
            _exit(read(start[0], &(char){0}, 1) != 0 ||
                  jit_apply(jit_unary("3*x + 1", I32), &y, &x, 1, NULL) != JIT_OK ||
                  y != 3 * x + 1 || jit_count(NULL, JIT_COMPILES) != 0);
        }
    double began = clock_now();
    close(start[1]);
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        right += succeeds(ranks[i]);
    printf("herd   64 processes: %lld compile, %d right answers, in %.0f ms\n",
           metric("compiles") - before, right, (clock_now() - began) * 1e3);
}

// The baseline: blocking reads and writes of as many bytes as a hit moves, and nothing else.
static char echo_bytes[MAX_ECHO];
static size_t request_size, reply_size;

static void serve_echo(int listening) {
    for (int peer; (peer = accept(listening, NULL, NULL)) >= 0; close(peer))
        while (recv(peer, echo_bytes, request_size, MSG_WAITALL) > 0)
            send(peer, echo_bytes, reply_size, 0);
    _exit(1);
}

static pid_t start_echo(void) {
    struct sockaddr_un address;
    int listening = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(client_address(&the_echo, &address) == JIT_OK &&
            bind(listening, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(listening, 16) == 0);
    pid_t pid = fork_child();
    if (pid == 0)
        serve_echo(listening);
    close(listening);
    return pid;
}

// These two use a connection of their own if the socket is negative, as the library does.
static double time_echo(int socket) {
    double start = clock_now();
    int used = socket < 0 ? connect_to(&the_echo) : socket;
    REQUIRE(send(used, echo_bytes, request_size, 0) > 0 &&
            recv(used, echo_bytes, reply_size, MSG_WAITALL) == (ssize_t)reply_size);
    if (socket < 0)
        close(used);
    return clock_now() - start;
}

static double time_hit(int socket, const wire_request *request) {
    text code = {0};
    double start = clock_now();
    REQUIRE((socket < 0 ? client_ask(&the_daemon, request, NULL, &code)
                        : client_exchange(socket, request, NULL, &code)) == CLIENT_DONE);
    double took = clock_now() - start;
    text_free(&code);
    return took;
}

static void compare_with_echo(const wire_request *request, bool reconnects) {
    static double hits[SAMPLES], echoes[SAMPLES];
    int to_daemon = reconnects ? -1 : connect_to(&the_daemon);
    int to_echo = reconnects ? -1 : connect_to(&the_echo);
    for (size_t first = 0; first < SAMPLES; first += ROUND) {
        for (size_t i = first; i < first + ROUND; i++)
            hits[i] = time_hit(to_daemon, request);
        for (size_t i = first; i < first + ROUND; i++)
            echoes[i] = time_echo(to_echo);
    }
    double hit = quantile(hits, SAMPLES, 0.5), echo = quantile(echoes, SAMPLES, 0.5);
    printf("hit    %s: %.1f us; echo of %zu and %zu bytes %.1f us; %.2fx\n",
           reconnects ? "new connection" : "open connection", hit * 1e6, request_size, reply_size,
           echo * 1e6, hit / echo);
    if (!reconnects) {
        close(to_daemon);
        close(to_echo);
    }
}

static void hit(void) {
    wire_request request = fetch_of(silu);
    text code = {0}, message = {0};
    REQUIRE(client_ask(&the_daemon, &request, NULL, &code) == CLIENT_DONE);
    REQUIRE(wire_write_request(&request, &message) == JIT_OK);
    request_size = message.size;
    REQUIRE(wire_write_reply(&(wire_reply){.payload = text_slice(&code)}, &message) == JIT_OK);
    reply_size = message.size;
    REQUIRE(reply_size <= MAX_ECHO);
    pid_t echo = start_echo();
    compare_with_echo(&request, false);
    compare_with_echo(&request, true);
    kill(echo, SIGKILL);
    waitpid(echo, NULL, 0);
    text_free(&code);
    text_free(&message);
}

static void send_fetch(int socket, const char *kernel) {
    wire_request request = fetch_of(kernel);
    text message = {0};
    REQUIRE(wire_write_request(&request, &message) == JIT_OK &&
            message_send(socket, &message, clock_now() + 60));
    text_free(&message);
}

static void receive_code(int socket, text *body) {
    wire_reply reply = {WIRE_WORKING};
    while (reply.verdict == WIRE_WORKING)
        REQUIRE(message_receive(socket, body, WIRE_MAX_REPLY, clock_now() + 60) &&
                wire_read_reply(text_slice(body), &reply) == JIT_OK);
    REQUIRE(reply.verdict == WIRE_DONE);
}

// The hits are spaced out, so that each finds the cores taken by compilers.
static void busy(void) {
    static double hits[SAMPLES];
    wire_request request = fetch_of(silu);
    time_hit(-1, &request);
    int misses[400];
    for (size_t i = 0; i < COUNT_OF(misses); i++) {
        char kernel[64];
        snprintf(kernel, sizeof kernel, "tanh(x) * %zu + erf(x)", i + 2);
        send_fetch(misses[i] = connect_to(&the_daemon), kernel);
    }
    size_t count = 0;
    while (count < SAMPLES && metric("queue") > 0)
        for (int i = 0; i < 50; i++) {
            usleep(500);
            hits[count++] = time_hit(-1, &request);
        }
    REQUIRE(count >= 500);
    printf("busy   %zu hits while compiles were queued: median %.0f us, p99 %.0f us\n", count,
           quantile(hits, count, 0.5) * 1e6, quantile(hits, count, 0.99) * 1e6);
    text body = {0};
    for (size_t i = 0; i < COUNT_OF(misses); i++) {
        receive_code(misses[i], &body);
        close(misses[i]);
    }
    text_free(&body);
}

// Every client has a request in flight at once, and every reply is compared with the first.
static void crowd(void) {
    enum { CLIENTS = 1000, ROUNDS = 1000 };
    int sockets[CLIENTS];
    text first = {0}, body = {0};
    for (int i = 0; i < CLIENTS; i++)
        sockets[i] = connect_to(&the_daemon);
    double start = clock_now(), early = 0;
    for (int round = 0; round < ROUNDS; round++) {
        // Some come and go, so that whatever a connection leaks shows too.
        for (int i = round % 10; i < CLIENTS; i += 10) {
            close(sockets[i]);
            sockets[i] = connect_to(&the_daemon);
        }
        for (int i = 0; i < CLIENTS; i++)
            send_fetch(sockets[i], silu);
        for (int i = 0; i < CLIENTS; i++) {
            receive_code(sockets[i], first.size ? &body : &first);
            REQUIRE(!body.size || slices_equal(text_slice(&body), text_slice(&first)));
        }
        if (round == ROUNDS / 10)
            early = daemon_megabytes("VmRSS:");
    }
    printf("crowd  %d clients, %d requests, no error, in %.1f s; the daemon holds %.1f MB after a "
           "tenth, %.1f MB at the end, %.1f MB at its peak\n",
           CLIENTS, CLIENTS * ROUNDS, clock_now() - start, early, daemon_megabytes("VmRSS:"),
           daemon_megabytes("VmHWM:"));
    for (int i = 0; i < CLIENTS; i++)
        close(sockets[i]);
    text_free(&first);
    text_free(&body);
}

enum { RUN_BYTES = 64 << 20, RUN_COUNT = RUN_BYTES / sizeof(float), RUNS = 61 };

typedef struct {
    jit_context *context;
    float *in, *out;
    double times[RUNS];
} side;

static side side_on(const char *device) {
    side s = {jit_context_create(&(jit_options){.device = device})};
    REQUIRE(s.context && (s.in = jit_alloc_in(s.context, RUN_BYTES)) &&
            (s.out = jit_alloc_in(s.context, RUN_BYTES)));
    for (size_t i = 0; i < RUN_COUNT; i++)
        s.in[i] = s.out[i] = (float)(i % 1001) / 100 - 5;
    return s;
}

// The last side is in process too, but on shared memory, which tells the cost of such pages from
// that of the daemon.
static void compare_runs(const char *kernel, bool in_place) {
    side sides[] = {side_on("daemon"), side_on("cpu"), side_on("daemon")};
    long long before = metric("runs");
    for (int i = 0; i < RUNS; i++)
        for (side *s = sides; s < sides + COUNT_OF(sides); s++) {
            jit_kernel *k = jit_unary_in(sides[s != sides].context, kernel, F32);
            double start = clock_now();
            REQUIRE(jit_apply(k, s->out, in_place ? s->out : s->in, RUN_COUNT, NULL) == JIT_OK);
            s->times[i] = clock_now() - start;
        }
    REQUIRE(metric("runs") == before + RUNS &&
            slices_equal((slice){(char *)sides[0].out, RUN_BYTES},
                         (slice){(char *)sides[1].out, RUN_BYTES}));
    double first = sides[0].times[0], there = quantile(sides[0].times, RUNS, 0.5);
    double here = quantile(sides[1].times, RUNS, 0.5), shared = quantile(sides[2].times, RUNS, 0.5);
    printf("run    %s%s on 64 MiB: %.2f ms (the first %.0f); in process %.2f ms, %.2fx; in process "
           "on shared memory %.2f ms, %.2fx\n",
           kernel, in_place ? " in place" : "", there * 1e3, first * 1e3, here * 1e3, there / here,
           shared * 1e3, there / shared);
    for (side *s = sides; s < sides + COUNT_OF(sides); s++) {
        jit_free_in(s->context, s->in);
        jit_free_in(s->context, s->out);
        jit_context_destroy(s->context);
    }
}

static void time_small_runs(void) {
    static double times[SAMPLES / 10];
    jit_context *c = jit_context_create(&(jit_options){.device = "daemon"});
    jit_kernel *k = c ? jit_unary_in(c, "-x", F32) : NULL;
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        float x = 1, y = 0;
        double start = clock_now();
        REQUIRE(jit_apply(k, &y, &x, 1, NULL) == JIT_OK && y == -1);
        times[i] = clock_now() - start;
    }
    printf("run    one element: %.0f us\n", quantile(times, COUNT_OF(times), 0.5) * 1e6);
    jit_context_destroy(c);
}

static void run(void) {
    time_small_runs();
    compare_runs(silu, false);
    compare_runs("-x", false);
    compare_runs("-x", true);
}

static bool is_wanted(const char *name, int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], name) == 0)
            return true;
    return argc == 1;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*measure)(void);
    } parts[] = {{"herd", herd}, {"hit", hit}, {"busy", busy}, {"crowd", crowd}, {"run", run}};
    struct rlimit files;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0 && mkdtemp(folder));
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    the_daemon.path = in_folder("socket");
    the_echo.path = in_folder("echo");
    setenv("HIPJIT_SOCKET", the_daemon.path, 1);
    setenv("HIPJIT_CACHE_DIR", folder, 1);
    setenv("HIPJIT_DEVICE", "cpu", 1);
    start_daemon();
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (is_wanted(parts[i].name, argc, argv))
            parts[i].measure();
    kill(daemon_pid, SIGTERM);
    REQUIRE(succeeds(daemon_pid));
    folder_remove(folder);
    return 0;
}
