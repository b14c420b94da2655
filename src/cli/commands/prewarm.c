#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, MOST_JOBS = 4096 };

typedef struct {
    bool on_terminal;
    jit_progress latest;
    text targets;
} display;

static void erase_bar(const display *d) {
    if (d->on_terminal)
        fputs("\r\033[K", stderr);
}

static void show_progress(const jit_progress *progress, void *user) {
    display *d = user;
    d->latest = *progress;
    if (!d->targets.size)
        text_add(&d->targets, progress->targets);
    if (!d->on_terminal || !progress->total)
        return;
    size_t done = progress->found + progress->compiled;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', done * BAR_WIDTH / progress->total);
    fprintf(stderr, "\r[%-*s] %3zu%% %zu/%zu variants", BAR_WIDTH, bar,
            done * 100 / progress->total, done, progress->total);
}

static void show_problem(const char *message, void *user) {
    erase_bar(user);
    fprintf(stderr, "%s\n", message);
}

static void summarise(const jit_prewarm_options *options, const display *d, double seconds) {
    const jit_progress *p = &d->latest;
    fprintf(stderr, "%zu kernel%s, %zu variants for %s: ", p->kernels, p->kernels == 1 ? "" : "s",
            p->total, text_string(&d->targets));
    if (options->check)
        fputs("all covered\n", stderr);
    else
        fprintf(stderr, "%zu compiled, %zu already stored, in %.2f s, into %s\n", p->compiled,
                p->found, seconds, options->pack ?: "the cache");
    if (p->left_out)
        fputs("source lines were left out for the CPU, which cannot run HIP source\n", stderr);
}

static jit_status prewarm(const arguments *args) {
    display d = {.on_terminal = isatty(STDERR_FILENO)};
    jit_prewarm_options options = {.manifest = arguments_get(args, NULL),
                                   .pack = arguments_get(args, "-o"),
                                   .check = arguments_get(args, "--check") != NULL,
                                   .progress = show_progress,
                                   .problem = show_problem,
                                   .user = &d};
    TRY(arguments_read_count(args, "--jobs", MOST_JOBS, &options.jobs));
    text targets = {0};
    for (size_t i = 0; i < arguments_count(args, "--arch"); i++)
        text_format(&targets, "%s,", arguments_nth(args, "--arch", i));
    options.targets = targets.data;

    double start = clock_now();
    jit_context *context = text_status(&targets) ? NULL : jit_context_create(NULL);
    jit_status status = context ? jit_prewarm_in(context, &options) : jit_last_status();
    erase_bar(&d);
    if (status == JIT_OK)
        summarise(&options, &d, clock_now() - start);
    jit_context_destroy(context);
    text_free(&targets);
    text_free(&d.targets);
    return status;
}

const command prewarm_command = {
    .name = "prewarm",
    .operands = "MANIFEST|PACK",
    .summary = "Compile the kernels of a manifest or an old pack, into the cache or a pack",
    .least_operands = 1,
    .most_operands = 1,
    .options =
        (const command_option[]){
            {"--arch", "A,B",
             "the targets, such as gfx942,gfx1100 (default: the old pack's, or the devices')",
             true},
            {"-o", "PACK", "write a pack, which serves a host that has no compiler"},
            {"--check", NULL, "compile nothing; fail unless PACK (or HIPJIT_PACKS) has everything"},
            {"--jobs", "N", "compilers to run at once (default: one for each core)"},
            {0},
        },
    .run = prewarm,
};
