#include "base/settings.h"
#include "cli/command.h"
#include "server/executor.h"
#include "server/server.h"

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
    TRY(arguments_read_count(args, "--workers", MAX_WORKERS, &o.workers));
    TRY(arguments_read_count(args, "--connections", 1 << 16, &o.connections));
    TRY(arguments_read_count(args, "--timeout", 86400, &seconds));
    TRY(arguments_read_count(args, "--memory", 1 << 16, &mebibytes));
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
