#include "base/lines.h"
#include "cache/upkeep.h"
#include "cli/command.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

// Entries are gathered first, so that a slow reader of the output does not hold the cache's lock.
typedef struct {
    json_t *facts, *entries;
    bool failed;
} report;

// A damaged entry may hold any bytes.
static json_t *printable(const char *stored) {
    char copy[320];
    snprintf(copy, sizeof copy, "%s", stored);
    make_printable(copy);
    return json_string(copy);
}

static void gather(const entry *e, void *state) {
    report *r = state;
    json_t *item = json_pack("{so so so sI sI sI}", "kernel", printable(e->title), "variant",
                             printable(e->variant), "target", printable(e->target), "module",
                             (json_int_t)e->module, "module_bytes", (json_int_t)e->code_size,
                             "last_used", (json_int_t)e->used_at);
    r->failed |= json_array_append_new(r->entries, item) != 0;
}

static void add_fact(report *r, const char *name, int64_t value) {
    r->failed |= json_object_set_new(r->facts, name, json_integer(value)) != 0;
}

static jit_status list(const cache *c, report *r, cache_totals *totals) {
    return cache_list(c, gather, r, totals);
}

static jit_status verify(const cache *c, report *r, cache_totals *totals) {
    jit_status status = cache_verify(c, gather, r, totals);
    add_fact(r, "damaged", totals->damaged);
    add_fact(r, "outdated", totals->outdated);
    if (status == JIT_OK && totals->damaged)
        return fail(JIT_ERROR_SYSTEM, "%s has damaged entries; `hipjit cache prune` removes them",
                    c->file);
    return status;
}

static jit_status remove_by(jit_status (*change)(const cache *), const cache *c, report *r,
                            cache_totals *totals) {
    cache_totals before = {0};
    cache_list(c, NULL, NULL, &before); // a damaged file cannot be counted, but can be cleared
    TRY(change(c));
    TRY(cache_list(c, NULL, NULL, totals));
    add_fact(r, "removed", MAX(before.variants - totals->variants, 0));
    return JIT_OK;
}

static jit_status prune(const cache *c, report *r, cache_totals *totals) {
    return remove_by(cache_prune, c, r, totals);
}

static jit_status clear(const cache *c, report *r, cache_totals *totals) {
    return remove_by(cache_clear, c, r, totals);
}

static const struct {
    const char *name;
    jit_status (*run)(const cache *c, report *r, cache_totals *totals);
} actions[] = {{"list", list}, {"verify", verify}, {"prune", prune}, {"clear", clear}};

static void print_entry(const json_t *item) {
    char day[32] = "?";
    struct tm parts;
    time_t used = json_integer_value(json_object_get(item, "last_used"));
    if (localtime_r(&used, &parts))
        strftime(day, sizeof day, "%F %R", &parts);
    printf("%s  %-10s %-8s %s\n", day, json_string_value(json_object_get(item, "target")),
           json_string_value(json_object_get(item, "variant")),
           json_string_value(json_object_get(item, "kernel")));
}

static void print_plain(const cache *c, const report *r) {
    for (size_t i = 0; i < json_array_size(r->entries); i++)
        print_entry(json_array_get(r->entries, i));
    const char *name = NULL, *separator = ": ";
    json_t *value = NULL;
    fputs(c->file, stdout);
    json_object_foreach(r->facts, name, value) {
        printf("%s%s %lld", separator, name, json_integer_value(value));
        separator = ", ";
    }
    putchar('\n');
}

static void print_json(const cache *c, report *r, bool ok) {
    // JSON cannot hold a path that is not UTF-8.
    json_object_set_new(r->facts, "file", c->file ? json_string(c->file) : json_null());
    json_object_set_new(r->facts, "ok", json_boolean(ok));
    json_object_set(r->facts, "entries", r->entries);
    json_dumpf(r->facts, stdout, JSON_INDENT(2));
    putchar('\n');
}

static jit_status act(size_t action, const cache *c, bool as_json) {
    report r = {json_object(), json_array()};
    cache_totals totals = {0};
    jit_status status = actions[action].run(c, &r, &totals);
    add_fact(&r, "variants", totals.variants);
    add_fact(&r, "modules", totals.modules);
    add_fact(&r, "bytes", totals.bytes);
    add_fact(&r, "limit", c->settings->cache_limit);
    if (r.failed)
        status = fail_memory();
    else if (as_json)
        print_json(c, &r, status == JIT_OK);
    else if (status == JIT_OK || totals.damaged)
        print_plain(c, &r);
    json_decref(r.facts);
    json_decref(r.entries);
    return status;
}

static jit_status run(const arguments *args) {
    const char *name = arguments_get(args, NULL);
    size_t action = 0;
    while (action < COUNT_OF(actions) && strcmp(actions[action].name, name) != 0)
        action++;
    if (action == COUNT_OF(actions))
        return fail(JIT_ERROR_ARGUMENT, "unknown action '%s'; use list, verify, prune or clear",
                    name);
    arena a = {0};
    settings s;
    cache c;
    jit_status status = settings_load(&s, NULL, &a) ?: cache_init(&c, &s, &a);
    if (status == JIT_OK)
        status = act(action, &c, arguments_get(args, "--json") != NULL);
    arena_free(&a);
    return status;
}

const command cache_command = {
    .name = "cache",
    .operands = "list|verify|prune|clear",
    .summary = "List the cache, check it, remove what is damaged or outdated, or empty it",
    .least_operands = 1,
    .most_operands = 1,
    .options = (const command_option[]){{"--json", NULL, "print JSON"}, {0}},
    .run = run,
};
