#include "deploy/migrate.h"

#include "base/lines.h"
#include "cache/inventory.h"
#include "supply/user_source.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    manifest *manifest;
    target_list *targets;
    const char *path;
    // The problems, each with its terminator. They are reported once the file is closed, since the
    // caller's function may use the library.
    text problems;
    size_t bad;
} migration;

static request_kind kind_of(const entry *e) {
    return strcmp(e->variant, SOURCE_VARIANT) == 0 ? REQUEST_SOURCE : REQUEST_KERNEL;
}

static void note_problem(migration *g, const entry *e, const char *what, const char *detail) {
    char title[400];
    slice shown = kind_of(e) == REQUEST_SOURCE ? slice_of(user_source_entry(e->kernel)) : e->kernel;
    snprintf(title, sizeof title, "'%.*s' (%.16s, %.48s)", (int)MIN(shown.size, 200), shown.data,
             e->variant, e->target);
    make_printable(title);
    text_format(&g->problems, "%s: %s %s%s%c", g->path, title, what, detail, '\0');
}

static jit_status carry_over(migration *g, const entry *e) {
    manifest_kernel k = {kind_of(e), e->kernel, .targets = EVERY_TARGET};
    if (g->targets)
        TRY(targets_add(g->targets, slice_of(e->target), &k.targets));
    if (manifest_extend(g->manifest, k.kind, e->kernel, k.targets))
        return JIT_OK;
    if (k.kind == REQUEST_KERNEL && !(k.program = program_parse_stored(e->kernel)))
        return jit_last_status();
    return manifest_add(g->manifest, k);
}

static jit_status take_entry(const entry *e, entry_state state, void *user) {
    migration *g = user;
    // A damaged entry's target cannot be trusted, so it is rebuilt only for those that are named.
    bool is_lost = state == ENTRY_RUINED || (state == ENTRY_TEXT_ONLY && g->targets);
    if (state != ENTRY_SOUND)
        note_problem(g, e, "is damaged",
                     state == ENTRY_RUINED ? ", and so is its text"
                     : is_lost             ? "; its text is whole, so --arch can build it again"
                                           : "; its text is whole, and is used");
    jit_status status = is_lost ? JIT_OK : carry_over(g, e);
    if (status == JIT_ERROR_KERNEL)
        note_problem(g, e, "cannot be read: ", jit_last_error());
    g->bad += is_lost || status == JIT_ERROR_KERNEL;
    return status == JIT_ERROR_KERNEL ? JIT_OK : status;
}

jit_status migrate_read(manifest *m, const char *path, target_list *targets, bool *is_pack) {
    migration g = {m, targets, path};
    text kept = {0}, cause = {0};
    jit_status status = inventory_take(path, take_entry, &g, is_pack) ?: text_status(&g.problems);
    if (status != JIT_OK)
        text_add(&cause, jit_last_error());
    for (size_t at = 0; at < g.problems.size; at += strlen(g.problems.data + at) + 1)
        manifest_report(m, g.problems.data + at, &kept);
    if (status != JIT_OK)
        error_set(status, "%s%s", text_string(&cause), text_string(&kept));
    else if (g.bad)
        status = fail(
            JIT_ERROR_SYSTEM, "%s has %zu bad entr%s%s%s", path, g.bad, g.bad == 1 ? "y" : "ies",
            *is_pack ? "" : "; `hipjit cache prune` removes what is damaged", text_string(&kept));
    text_free(&g.problems);
    text_free(&kept);
    text_free(&cause);
    return status;
}
