// A pack that another release might have written, and then damage to its file. The input is three
// lines, which are a target, a variant and a kernel's stored text, and then three bytes for each
// change to the file. Migration must carry every kernel over, or else fail.
#include "fuzz.h"

#include "base/files.h"
#include "cache/pack.h"
#include "deploy/migrate.h"
#include "shared/kernels.h"
#include "templates/contents.h"

#include <string.h>

static char folder[] = "/dev/shm/hipjit-fuzz-XXXXXX", path[sizeof folder + 8];

static void remove_folder(void) {
    folder_remove(folder);
}

// Most of a small pack is unused zeros, so places are counted in the other bytes.
static void damage(text *bytes, slice changes) {
    const unsigned char *change = (const unsigned char *)changes.data;
    for (size_t left = MIN(changes.size / 3, 8); left; left--, change += 3) {
        size_t at = 0;
        for (unsigned skipped = (change[0] << 8 | change[1]) % 2048;
             skipped && at + 1 < bytes->size; at++)
            skipped -= bytes->data[at] != 0;
        bytes->data[at] = (char)change[2];
    }
}

// The table of contents is read from any module that has the right checksum.
static void check_contents(const code_request *request, slice changes) {
    kernel_variant k;
    if (variant_describe(request->program, request->target, request->variant, &k) != JIT_OK)
        return;
    text code = {0};
    stored_variant found;
    contents_append(&k, 1, &code);
    require(contents_find(text_slice(&code), k.program, k.source, &found) == JIT_OK);
    require(memcmp(&found.geometry, &k.geometry, sizeof k.geometry) == 0);
    damage(&code, changes);
    jit_status status = contents_find(text_slice(&code), k.program, k.source, &found);
    require(status == JIT_OK || status == JIT_ERROR_NOT_CACHED);
    text_free(&code);
}

// Appends what would be built, for comparing.
static jit_status migrate(slice changes, text *built) {
    manifest m = {0};
    target_list targets = {0};
    bool is_pack = false;
    jit_status status = migrate_read(&m, path, &targets, &is_pack);
    for (manifest_kernel *k = m.kernels; status == JIT_OK && k < m.kernels + m.count; k++)
        for (size_t t = 0; t < targets.count; t++) {
            code_request requests[VARIANT_COUNT];
            size_t count =
                k->targets >> t & 1 ? manifest_requests(k, &targets.items[t], requests) : 0;
            if (count && k->kind == REQUEST_KERNEL)
                check_contents(&requests[count - 1], changes);
            text_format(built, "%s %zu %.*s\n", targets.items[t].name, count,
                        SLICE_ARGS(manifest_meaning(k)));
        }
    manifest_free(&m);
    return status;
}

static void check_damaged(const cache_key *key, slice changes, jit_status whole, slice built) {
    text image = {0}, after = {0}, again = {0}, code = {0};
    require(file_read(path, 1 << 20, &image) == JIT_OK);
    damage(&image, changes);
    require(file_replace(path, &(slice){image.data, image.size}, 1) == JIT_OK);
    if (migrate(changes, &again) == JIT_OK)
        require(whole == JIT_OK && slices_equal(text_slice(&again), built));
    if (pack_find(path, key, &code) == JIT_OK)
        require(slice_is(text_slice(&code), "code"));
    require(file_read(path, 1 << 20, &after) == JIT_OK);
    require(slices_equal(text_slice(&image), text_slice(&after)));
    text_free(&image);
    text_free(&after);
    text_free(&again);
    text_free(&code);
}

static slice take_line(slice *rest) {
    const char *end = memchr(rest->data, '\n', rest->size);
    slice line = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = (slice){rest->data + line.size + !!end, rest->size - line.size - !!end};
    return line;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    if (!*path) {
        require(mkdtemp(folder) && atexit(remove_folder) == 0);
        snprintf(path, sizeof path, "%s/pack", folder);
    }
    slice rest = {data, size}, name = take_line(&rest), variant_line = take_line(&rest);
    target t = {0}, other = some_target(0);
    char variant[16];
    snprintf(t.name, sizeof t.name, "%.*s", SLICE_ARGS(name));
    snprintf(variant, sizeof variant, "%.*s", SLICE_ARGS(variant_line));
    const cache_key keys[] = {
        {take_line(&rest), variant, &t, .abi = 2, .recipe = ""},
        {slice_of("f(x: f32) -> f32 { x }"), "dense", &other, .abi = 2, .recipe = ""}};
    const keyed_module modules[] = {{keys, 1, slice_of("code"), ""},
                                    {keys + 1, 1, slice_of("code"), ""}};
    require(pack_write(path, modules, COUNT_OF(modules)) == JIT_OK);
    text built = {0};
    jit_status whole = migrate(rest, &built);
    if (rest.size >= 3)
        check_damaged(keys, rest, whole, text_slice(&built));
    text_free(&built);
    return 0;
}
