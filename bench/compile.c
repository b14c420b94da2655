// Compiling for gfx942, beside the same op written the usual way for hipRTC; and what a hit costs.
#include "base/files.h"
#include "jit/kernel.h"
#include "stock_hiprtc.h"
#include "supply/fetch.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 21 };
#define ARCH "gfx942"

typedef struct {
    char text[64];
} expression;

// A different constant each time, so that nothing has been compiled before.
static expression new_expression(void) {
    static int serial;
    expression e;
    snprintf(e.text, sizeof e.text, "x/(1+expf(-1.%03df*x))", ++serial);
    return e;
}

static void compile_stock(const char *maths) {
    static stock_hiprtc stock;
    target t;
    REQUIRE(target_parse(slice_of(ARCH), &t) == JIT_OK);
    if (!stock.create)
        stock = stock_load(&t);
    text source = {0};
    stock_write_usual(&source, maths);
    stock_time(&stock, source.data);
    text_free(&source);
}

// From the text to the code object: parse, look up, and if need be emit, compile and store.
static void fetch(jit_context *c, const char *maths, jit_counter expected) {
    jit_kernel *k = NULL;
    target t;
    text code = {0};
    uint64_t before = jit_count(c, expected);
    REQUIRE(target_parse(slice_of(ARCH), &t) == JIT_OK &&
            kernel_intern(c, slice_of(maths), F16, &k) == JIT_OK);
    code_request request = kernel_request(k, VARIANT_DENSE, &t);
    REQUIRE(fetch_code(&c->supply, &request, &code) == JIT_OK &&
            jit_count(c, expected) == before + 1);
    text_free(&code);
}

static void run_program(const char *const *arguments) {
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    int status = 0;
    REQUIRE(posix_spawn(&child, arguments[0], &quiet, NULL, (char **)arguments, environ) == 0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    posix_spawn_file_actions_destroy(&quiet);
}

#define TIME(samples, statement)                                                                   \
    do {                                                                                           \
        double start = clock_now();                                                                \
        statement;                                                                                 \
        (samples)[round] = clock_now() - start;                                                    \
    } while (0)

static void print_row(const char *name, double *ours, double *stock) {
    double a = quantile(ours, ROUNDS, 0.5), b = quantile(stock, ROUNDS, 0.5);
    printf("| %s | %.3g | %.3g | %.1fx |\n", name, a * 1e3, b * 1e3, b / a);
}

static void time_compiles(void) {
    double stock[ROUNDS], ours[ROUNDS], hit[ROUNDS], fresh_stock[ROUNDS], fresh[ROUNDS],
        fresh_hit[ROUNDS];
    char command[PATH_MAX];
    snprintf(command, sizeof command, "%s/../hipjit", own_folder(NULL));
    jit_context *warm = jit_context_create(NULL);
    compile_stock("x");
    fetch(warm, "x", JIT_COMPILES);
    for (int round = 0; round < ROUNDS; round++) {
        expression e = new_expression(), other = new_expression();
        TIME(stock, compile_stock(e.text));
        TIME(ours, fetch(warm, e.text, JIT_COMPILES));
        jit_context *c = NULL;
        TIME(hit, fetch(c = jit_context_create(NULL), e.text, JIT_CACHE_HITS));
        jit_context_destroy(c);
        const char *line[] = {command, "compile", other.text, "--dtype",
                              "f16",   "--arch",  ARCH,       NULL};
        TIME(fresh_stock,
             run_program((const char *[]){"/proc/self/exe", "--stock", other.text, NULL}));
        TIME(fresh, run_program(line));
        TIME(fresh_hit, run_program(line));
    }
    jit_context_destroy(warm);
    puts("| Milliseconds, f16 SiLU for " ARCH
         " | hipjit | stock hipRTC | ratio |\n|---|--:|--:|--:|");
    print_row("a new expression", ours, stock);
    print_row("the same, as a whole fresh process", fresh, fresh_stock);
    print_row("a hit in SQLite, from a fresh context", hit, stock);
    print_row("the same, as a whole fresh process", fresh_hit, fresh_stock);
}

static long resident_kib(void) {
    text status = {0};
    REQUIRE(file_read("/proc/self/status", 1 << 16, &status) == JIT_OK);
    long kib = strtol(strstr(text_string(&status), "VmRSS:") + 6, NULL, 10);
    text_free(&status);
    return kib;
}

// In a process of its own, where the library has done nothing yet.
static void time_hits(void) {
    enum { CALLS = 100000 };
    jit_kernel *k = jit_unary("x/(1+expf(-x))", F16);
    REQUIRE(k);
    if (!jit_count(NULL, JIT_CACHE_HITS))
        return;
    printf("\nOn %s, a whole process holds %.1f MB after a hit.\n", jit_target(NULL),
           (double)resident_kib() / 1000);
    double repeated[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        TIME(repeated,
             for (int i = 0; i < CALLS; i++) REQUIRE(jit_unary("x/(1+expf(-x))", F16) == k));
    printf("A repeated jit_unary takes %.0f ns.\n", quantile(repeated, ROUNDS, 0.5) / CALLS * 1e9);
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "--stock") == 0) {
        compile_stock(argv[2]);
    } else if (argc == 2 && strcmp(argv[1], "--hits") == 0) {
        time_hits();
    } else {
        char folder[] = "/tmp/hipjit-bench-XXXXXX", socket[sizeof folder + 8];
        REQUIRE(mkdtemp(folder));
        snprintf(socket, sizeof socket, "%s/none", folder);
        setenv("HIPJIT_CACHE_DIR", folder, 1);
        setenv("HIPJIT_SOCKET", socket, 1);
        if (argc == 1)
            time_compiles();
        fflush(stdout);
        for (int pass = 0; pass < 2; pass++) // the first fills the cache
            run_program((const char *[]){"/proc/self/exe", "--hits", NULL});
        folder_remove(folder);
    }
    return 0;
}
