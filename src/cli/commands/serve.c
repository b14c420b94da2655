#include "base/settings.h"
#include "cli/command.h"
#include "server/executor.h"
#include "server/server.h"

#include <stdlib.h>

// Leaves the value as it is if the option is not given.
static jit_status read_count(const arguments *args, const char *name, unsigned most,
                             unsigned *value) {
    const char *given = arguments_get(args, name);
    if (!given)
        return JIT_OK;
    char *end = NULL;
    long number = strtol(given, &end, 10);
    if (*end || number < 1 || number > most)
        return fail(JIT_ERROR_ARGUMENT, "%s takes a whole number from 1 to %u, not '%s'", name,
                    most, given);
    *value = (unsigned)number;
    return JIT_OK;
}

static jit_status serve(const arguments *args) {
    if (arguments_get(args, EXECUTOR_OPTION))
        return executor_run();
    server_options o = {.group = arguments_get(args, "--group"),
                        .manifest = arguments_get(args, "--prewarm"),
                        .targets = arguments_get(args, "--arch"),
                        .workers = MIN(usable_cpus(), MAX_WORKERS),
                        .connections = 4096};
    if (o.targets && !o.manifest)
        return fail(JIT_ERROR_ARGUMENT,
                    "--arch goes with --prewarm; clients name their own targets");
    unsigned seconds = 60, mebibytes = 16;
    TRY(read_count(args, "--workers", MAX_WORKERS, &o.workers));
    TRY(read_count(args, "--connections", 1 << 16, &o.connections));
    TRY(read_count(args, "--timeout", 86400, &seconds));
    TRY(read_count(args, "--memory", 1 << 16, &mebibytes));
    o.time_limit = seconds;
    o.memory_limit = (size_t)mebibytes << 20;
    return server_run(&o);
}

const command serve_command = {
    .name = "serve",
    .operands = "",
    .summary = "Compile and run kernels for the other processes on this host",
    .options =
        (const command_option[]){
            {"--prewarm", "MANIFEST", "compile these kernels at the start, while serving"},
            {"--arch", "A,B", "the targets to prewarm for (default: the device's)"},
            {"--group", "GROUP", "let this group's members connect too"},
            {"--workers", "N", "compiles at once (default: the CPUs that it may use)"},
            {"--connections", "N", "clients at once (default 4096)"},
            {"--timeout", "SECONDS", "the limit for one compile or run (default 60)"},
            {"--memory", "MIB", "code to keep in memory (default 16)"},
            {EXECUTOR_OPTION, NULL, "how the daemon starts its child; not for use by hand"},
            {0},
        },
    .run = serve,
};
