#include "supply/fetch.h"

#include "base/clock.h"
#include "base/wait.h"
#include "compiler/toolchain.h"
#include "templates/emit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const fetch_outcomes[COUNTER_COUNT] = {[JIT_PACK_HITS] = "pack hit",
                                                   [JIT_CACHE_HITS] = "cache hit",
                                                   [JIT_DAEMON_HITS] = "served by the daemon",
                                                   [JIT_COMPILES] = "compiled"};

wire_request fetch_message(const code_request *request) {
    return (wire_request){.kind = WIRE_FETCH,
                          .fetch = {.build = "",
                                    .compiler = "",
                                    .is_source = request->kind == REQUEST_SOURCE,
                                    .target = request->target->name,
                                    .variant = variant_name(request->variant)},
                          .dtype = jit_dtype_name(request->dtype) ?: "",
                          .text = request->text};
}

build_name fetch_build(void) {
    build_name build;
    snprintf(build.text, sizeof build.text, "%s+%s", HIPJIT_VERSION, emit_generator_hash());
    return build;
}

void fetch_compiler(const settings *s, backend_kind backend, text *compiler) {
    text located = {0};
    char resolved[PATH_MAX];
    toolchain_locate(s, backend, &located);
    bool is_file = strchr(text_string(&located), '/') && realpath(located.data, resolved);
    text_add(compiler, is_file ? resolved : text_string(&located));
    text_free(&located);
}

// Any compiler will do unless one is named, or a GPU's is installed: the runtime that came with it
// may not load another release's code.
static bool needs_own_compiler(const settings *s, backend_kind backend, const char *compiler) {
    return toolchain_named(s, backend) || (backend != BACKEND_CPU && compiler[0] == '/');
}

// A compile that failed there is tried again here: the cause may be the daemon's own.
static client_outcome ask_daemon(supply *s, const code_request *request, text *code) {
    backend_kind backend = request->target->backend;
    build_name build = fetch_build();
    text compiler = {0};
    fetch_compiler(s->settings, backend, &compiler);
    wire_request asked = fetch_message(request);
    asked.fetch.stored_only = !s->settings->may_compile;
    asked.fetch.build = build.text;
    if (needs_own_compiler(s->settings, backend, text_string(&compiler)))
        asked.fetch.compiler = text_string(&compiler);
    client_outcome outcome = client_ask(&s->daemon, &asked, NULL, code);
    if (outcome != CLIENT_DONE && outcome != CLIENT_ABSENT)
        settings_log(s->settings, "not served by the daemon: %s", jit_last_error());
    text_free(&compiler);
    return outcome;
}

jit_status fetch_existing(supply *s, const code_request *request, compiled *found,
                          jit_counter *source) {
    if (supply_find(s, request, found, source))
        return JIT_OK;
    client_outcome outcome =
        s->is_daemons_own ? CLIENT_ABSENT : ask_daemon(s, request, &found->code);
    *source = outcome == CLIENT_DONE ? JIT_DAEMON_HITS : JIT_COMPILES;
    if (outcome == CLIENT_INTERRUPTED)
        return fail_interrupted();
    return outcome == CLIENT_DONE || s->settings->may_compile ? JIT_OK : supply_refuse(s, request);
}

jit_status fetch_code(supply *s, const code_request *request, text *code) {
    double start = clock_now();
    jit_counter source = JIT_COMPILES;
    compiled found = {.code = *code};
    jit_status status = fetch_existing(s, request, &found, &source);
    *code = found.code;
    text_free(&found.stamp);
    TRY(status);
    if (source == JIT_COMPILES)
        TRY(supply_compile(s, NULL, request, 1, code));
    s->counters[source]++;
    if (s->settings->log)
        settings_log(s->settings, "%s in %ld us: %s", fetch_outcomes[source],
                     (long)((clock_now() - start) * 1e6), request_title_of(request).text);
    return JIT_OK;
}
