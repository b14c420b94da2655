// The fields are those of base/message.h. Each variant has the digest of its kernel, its name, its
// contract's version, the results' version, its entry, and its geometry as counted numbers. The
// size of all those and a mark come last.
#include "templates/contents.h"

#include "base/hash.h"
#include "base/message.h"

#include <stdio.h>
#include <string.h>

enum { MARK = 0x74696a68, ENDING_SIZE = 8, GEOMETRY_FIELDS = sizeof(geometry) / sizeof(uint32_t) };

void contents_append(const kernel_variant *kernels, size_t count, text *code) {
    size_t start = code->size;
    for (const kernel_variant *k = kernels; k < kernels + count; k++) {
        message_put_string(code, digest_of(slice_of(k->program->canonical)).hex);
        message_put_string(code, k->source->name);
        message_put_u32(code, k->source->contract);
        message_put_u32(code, RESULTS_VERSION);
        message_put_string(code, variant_entry(k->program, k->source).name);
        uint32_t fields[GEOMETRY_FIELDS], used = GEOMETRY_FIELDS;
        memcpy(fields, &k->geometry, sizeof fields);
        while (used && !fields[used - 1])
            used--;
        message_put_u32(code, used);
        for (uint32_t i = 0; i < used; i++)
            message_put_u32(code, fields[i]);
    }
    message_put_u32(code, (uint32_t)(code->size - start));
    message_put_u32(code, MARK);
}

static slice records_of(slice code) {
    if (code.size < ENDING_SIZE)
        return (slice){0};
    const char *end = code.data + code.size - ENDING_SIZE;
    message_reader ending = {.rest = {end, ENDING_SIZE}};
    size_t size = message_get_u32(&ending);
    bool sound = message_get_u32(&ending) == MARK && size <= code.size - ENDING_SIZE;
    return sound ? (slice){end - size, size} : (slice){0};
}

// False if it has fields that this release does not know.
static bool read_geometry(message_reader *reader, geometry *g) {
    uint32_t fields[GEOMETRY_FIELDS] = {0}, count = message_get_u32(reader);
    for (uint32_t i = 0; i < count && !reader->failed; i++)
        fields[i % GEOMETRY_FIELDS] = message_get_u32(reader);
    memcpy(g, fields, sizeof fields);
    return count <= GEOMETRY_FIELDS;
}

jit_status contents_find(slice code, const program *p, const variant_source *source,
                         stored_variant *found) {
    digest wanted = digest_of(slice_of(p->canonical));
    for (message_reader reader = {.rest = records_of(code)}; reader.rest.size && !reader.failed;) {
        const char *kernel = message_get_string(&reader), *variant = message_get_string(&reader);
        uint32_t contract = message_get_u32(&reader), results = message_get_u32(&reader);
        const char *entry = message_get_string(&reader);
        bool is_known = read_geometry(&reader, &found->geometry);
        if (reader.failed || strcmp(kernel, wanted.hex) != 0 || strcmp(variant, source->name) != 0)
            continue;
        if (contract != source->contract || !is_known)
            return fail(JIT_ERROR_NOT_CACHED,
                        "its %s code is called by version %u of that variant's contract, and this "
                        "hipjit has version %u",
                        variant, contract, source->contract);
        if (results != RESULTS_VERSION)
            return fail(
                JIT_ERROR_NOT_CACHED,
                "its code gives version %u of the results, and this hipjit gives version %d",
                results, RESULTS_VERSION);
        snprintf(found->entry.name, sizeof found->entry.name, "%s", entry);
        return JIT_OK;
    }
    return fail(JIT_ERROR_NOT_CACHED, "its code does not list the %s variant of this kernel",
                source->name);
}
