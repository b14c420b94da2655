#include "jit/fetch.h"

#include "base/clock.h"

const char *const fetch_outcomes[COUNTER_COUNT] = {[JIT_PACK_HITS] = "pack hit",
                                                   [JIT_CACHE_HITS] = "cache hit",
                                                   [JIT_DAEMON_HITS] = "served by the daemon",
                                                   [JIT_COMPILES] = "compiled"};

jit_status fetch_code(jit_context *c, const code_request *request, text *code) {
    double start = clock_now();
    jit_counter source = JIT_COMPILES;
    if (!supply_find(&c->supply, request, code, &source)) {
        if (!c->settings.may_compile)
            return supply_refuse(&c->supply, request);
        source = JIT_COMPILES;
        TRY(supply_compile(&c->supply, &c->worker, request, 1, code));
    }
    c->counters[source]++;
    if (c->settings.log)
        settings_log(&c->settings, "%s in %ld us: %s", fetch_outcomes[source],
                     (long)((clock_now() - start) * 1e6), request_title_of(request).text);
    return JIT_OK;
}
