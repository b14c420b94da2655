#include "base/settings.h"

#include "base/text.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const char *environment_get(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static jit_status load_string(const char **field, const char *variable, arena *a) {
    const char *value = *field ? *field : environment_get(variable);
    if (!value || !*value) {
        *field = NULL;
        return JIT_OK;
    }
    *field = arena_copy(a, slice_of(value));
    return *field ? JIT_OK : fail_memory();
}

static bool is_one_of(const char *value, const char *words) {
    slice rest = slice_of(words), word, given = slice_trim(slice_of(value));
    while (slice_next(&rest, ',', &word))
        if (word.size == given.size && strncasecmp(word.data, given.data, word.size) == 0)
            return true;
    return false;
}

static jit_status load_switch(bool *on, const char *value, const char *variable, const char *yes,
                              const char *no) {
    if (!value)
        return JIT_OK;
    *on = is_one_of(value, yes);
    if (*on || is_one_of(value, no))
        return JIT_OK;
    return fail(JIT_ERROR_ARGUMENT, "%s is '%s', but must be one of: %s, %s", variable, value, yes,
                no);
}

// K, KB and KiB are all 1,024 bytes.
static jit_status load_size(int64_t *bytes, const char *value, const char *variable) {
    static const char *const units[] = {"B", "K, KB, KiB", "M, MB, MiB", "G, GB, GiB",
                                        "T, TB, TiB"};
    if (!value)
        return JIT_OK;
    const char *unit = NULL;
    double size = real_parse(value, &unit);
    bool bare = !slice_trim(slice_of(unit)).size;
    for (size_t i = 0; unit != value && size >= 0 && size < 0x1p62 && i < COUNT_OF(units); i++) {
        if (bare || is_one_of(unit, units[i])) {
            *bytes = (int64_t)size;
            return JIT_OK;
        }
        size *= 1024;
    }
    return fail(JIT_ERROR_ARGUMENT, "%s is '%s', but must be a size such as 500M or 2.5G", variable,
                value);
}

jit_status check_struct_version(const char *name, unsigned version) {
    if (version == 0)
        return JIT_OK;
    return fail(JIT_ERROR_ARGUMENT, "%s version %u is newer than this library", name, version);
}

jit_status settings_load(settings *s, const jit_options *options, arena *a) {
    TRY(check_struct_version("jit_options", options ? options->version : 0));
    *s = (settings){
        .may_compile = true, .use_tables = true, .use_overlap = true, .cache_limit = 1 << 30};
    if (options)
        s->named = *options;
#define LOAD(field, variable, meaning) TRY(load_string(&s->named.field, variable, a));
    OPTIONS(LOAD)
#undef LOAD
    s->log = s->named.log && !is_one_of(s->named.log, "0, off, no, false");
    TRY(load_size(&s->cache_limit, s->named.cache_limit, "HIPJIT_CACHE_LIMIT"));
    TRY(load_switch(&s->may_compile, s->named.compile, "HIPJIT_COMPILE", "auto", "never"));
    TRY(load_switch(&s->use_overlap, environment_get("HIPJIT_OVERLAP"), "HIPJIT_OVERLAP", "auto",
                    "never"));
    return load_switch(&s->use_tables, s->named.tables, "HIPJIT_TABLES", "auto", "never");
}

void settings_log(const settings *s, const char *format, ...) {
    if (!s->log)
        return;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "hipjit: %s\n", line);
}

unsigned usable_cpus(void) {
    cpu_set_t allowed[8]; // 8,192 CPUs, the kernel's own limit
    unsigned long cpus = 1;
    if (sched_getaffinity(0, sizeof allowed, allowed) == 0)
        cpus = (unsigned long)CPU_COUNT_S(sizeof allowed, allowed);

    // "QUOTA PERIOD", or "max PERIOD" for no limit.
    char line[64], *end = NULL;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (file && fgets(line, sizeof line, file)) {
        unsigned long quota = strtoul(line, &end, 10), period = strtoul(end, NULL, 10);
        if (quota && period)
            cpus = MIN(cpus, howmany(quota, period));
    }
    if (file)
        fclose(file);
    return (unsigned)cpus;
}
