#include "deploy/manifest.h"

#include "base/files.h"
#include "base/lines.h"
#include "deploy/manifest_line.h"
#include "supply/user_source.h"

#include <stdlib.h>
#include <string.h>

static jit_status make_room(manifest *m) {
    if (m->count == MAX_MANIFEST_KERNELS)
        return fail(JIT_ERROR_ARGUMENT, "a manifest may list at most %d kernels",
                    MAX_MANIFEST_KERNELS);
    if (m->count < m->capacity)
        return JIT_OK;
    manifest_kernel *larger = reallocarray(m->kernels, m->capacity * 2 + 16, sizeof *larger);
    if (!larger)
        return fail_memory();
    m->kernels = larger;
    m->capacity = m->capacity * 2 + 16;
    return JIT_OK;
}

bool manifest_extend(manifest *m, request_kind kind, slice meaning, target_set targets) {
    const size_t *index = map_get(&m->seen, meaning, kind);
    if (index)
        m->kernels[*index].targets |= targets;
    return index != NULL;
}

jit_status manifest_add(manifest *m, manifest_kernel k) {
    if (manifest_extend(m, k.kind, manifest_meaning(&k), k.targets)) {
        program_free(k.program);
        return JIT_OK;
    }
    jit_status status = make_room(m);
    k.text.data = arena_copy(&m->memory, k.text);
    size_t *index = arena_alloc(&m->memory, sizeof *index);
    if (status == JIT_OK && !(k.text.data && index &&
                              map_put(&m->seen, &m->memory, manifest_meaning(&k), k.kind, index)))
        status = fail_memory();
    if (status != JIT_OK) {
        program_free(k.program);
        return status;
    }
    *index = m->count++;
    m->kernels[*index] = k;
    return JIT_OK;
}

void manifest_report(const manifest *m, const char *problem, text *kept) {
    if (m->report)
        m->report(problem, m->user);
    else if (kept->size < PROBLEMS_KEPT)
        text_format(kept, "\n%s", problem);
}

static jit_status add_kernel(manifest *m, const line_reader *r, jit_dtype dtype) {
    text_origin origin = line_position(r);
    program *p = program_parse(r->rest, dtype, &origin);
    if (!p)
        return jit_last_status();
    if (dtype || !p->open_inputs)
        return manifest_add(
            m, (manifest_kernel){REQUEST_KERNEL, r->rest, dtype, p, origin.line, EVERY_TARGET});
    error_set(JIT_ERROR_KERNEL,
              "%s:%u:%u: %.60s has open types; list the types for them at the start of the line, "
              "as in 'f16,bf16 ...'",
              origin.name, origin.line, origin.column, p->name);
    program_free(p);
    return JIT_ERROR_KERNEL;
}

static jit_status add_source(manifest *m, line_reader *r) {
    text bytes = {0};
    jit_status status = line_take_source(r, &bytes);
    if (status == JIT_OK)
        status = manifest_add(m, (manifest_kernel){REQUEST_SOURCE, text_slice(&bytes),
                                                   .line = r->number, EVERY_TARGET});
    text_free(&bytes);
    return status;
}

static jit_status add_line(manifest *m, line_reader *r) {
    if (line_is_over(r))
        return JIT_OK;
    if (line_accept_source(r))
        return add_source(m, r);
    bool listed[TYPE_COUNT] = {false};
    TRY(line_take_types(r, listed));
    for (jit_dtype dtype = JIT_NO_DTYPE; (int)dtype < TYPE_COUNT; dtype++)
        if (listed[dtype])
            TRY(add_kernel(m, r, dtype));
    return JIT_OK;
}

static jit_status add_lines(manifest *m, line_reader r, slice rest, text *problems) {
    size_t bad = 0;
    for (r.number = 1; slice_next_line(&rest, &r.whole); r.number++) {
        // Files that were joined have a mark at each seam.
        r.whole = without_byte_order_mark(r.whole);
        r.rest = slice_trim(r.whole);
        jit_status status = add_line(m, &r);
        if (status != JIT_ERROR_KERNEL) {
            TRY(status);
            continue;
        }
        bad++;
        manifest_report(m, jit_last_error(), problems);
    }
    if (!bad)
        return JIT_OK;
    return fail(JIT_ERROR_KERNEL, "%s has %zu bad line%s%s", r.name, bad, bad == 1 ? "" : "s",
                text_string(problems));
}

jit_status manifest_parse(manifest *m, slice bytes, const char *name) {
    if (bytes.size > MAX_MANIFEST_BYTES)
        return fail(JIT_ERROR_ARGUMENT, "%s is larger than the limit of %d bytes", name,
                    MAX_MANIFEST_BYTES);
    if (bytes.size && memchr(bytes.data, '\0', bytes.size))
        return fail(JIT_ERROR_KERNEL, "%s is not text, or is UTF-16; save a manifest as UTF-8",
                    name);
    text problems = {0};
    jit_status status =
        add_lines(m, (line_reader){.name = name, .read_file = m->read_file}, bytes, &problems);
    text_free(&problems);
    return status;
}

static jit_status read_beside(const char *manifest_name, const char *path, text *contents) {
    const char *slash = path[0] == '/' ? NULL : strrchr(manifest_name, '/');
    text whole = {0};
    text_format(&whole, "%.*s%s", slash ? (int)(slash + 1 - manifest_name) : 0, manifest_name,
                path);
    jit_status status = file_read(text_string(&whole), MAX_SOURCE_BYTES, contents);
    text_free(&whole);
    return status;
}

jit_status manifest_read(manifest *m, const char *path) {
    text bytes = {0};
    m->read_file = read_beside;
    jit_status status = file_read(path, MAX_MANIFEST_BYTES, &bytes);
    if (status == JIT_OK)
        status = manifest_parse(m, text_slice(&bytes), path);
    text_free(&bytes);
    return status;
}

void manifest_free(manifest *m) {
    for (size_t i = 0; i < m->count; i++)
        program_free(m->kernels[i].program);
    free(m->kernels);
    arena_free(&m->memory);
    *m = (manifest){0};
}

size_t manifest_requests(const manifest_kernel *k, const target *t,
                         code_request requests[VARIANT_COUNT]) {
    code_request request = {k->kind, k->text, k->dtype, .program = k->program, .target = t};
    requests[0] = request;
    if (k->kind == REQUEST_SOURCE)
        return t->backend != BACKEND_CPU;
    size_t count = 0;
    for (; request.variant < VARIANT_COUNT; request.variant++)
        if (variant_is_wanted(k->program, t, request.variant, NULL))
            requests[count++] = request;
    return count;
}
