#include "cli/command.h"
#include "jit/context.h"

#include <stdio.h>

static jit_status status(const arguments *args) {
    bool json = arguments_get(args, "--json"), prometheus = arguments_get(args, "--prometheus");
    if (json && prometheus)
        return fail(JIT_ERROR_ARGUMENT, "give --json or --prometheus, not both");
    wire_request request = {.kind = WIRE_STATUS, .format = "text"};
    if (json || prometheus)
        request.format = json ? "json" : "prometheus";
    jit_context *c = jit_context_create(NULL);
    text report = {0};
    bool answered = c && client_ask(&c->supply.daemon, &request, NULL, &report) == CLIENT_DONE;
    fputs(text_string(&report), stdout);
    text_free(&report);
    jit_context_destroy(c);
    return answered ? JIT_OK : jit_last_status();
}

const command status_command = {
    .name = "status",
    .operands = "",
    .summary = "Show what the daemon has done, and is doing",
    .options =
        (const command_option[]){
            {"--json", NULL, "as JSON"},
            {"--prometheus", NULL, "in Prometheus's text format"},
            {0},
        },
    .run = status,
};
