// The bytes as a manifest. Each bad line is reported with its place, and each kernel, recorded as
// HIPJIT_RECORD would, reads back the same.
#include "fuzz.h"

#include "deploy/manifest.h"
#include "deploy/manifest_line.h"
#include "supply/user_source.h"

#include <string.h>

// A file holds its own name, so the fuzzer chooses what is read and the disk is never touched.
static jit_status read_file(const char *manifest_name, const char *path, text *contents) {
    if (!path[0])
        return fail(JIT_ERROR_SYSTEM, "%s names no file", manifest_name);
    text_add(contents, path);
    return text_status(contents);
}

static void check_problem(const char *problem, void *user) {
    (void)user;
    unsigned line = 0, column = 0;
    require(sscanf(problem, "fuzz:%u:%u: ", &line, &column) == 2 && line && column);
}

static void write_line(const manifest_kernel *k, text *line) {
    arena memory = {0};
    jit_source_code code;
    if (k->program) {
        line_write_kernel(line, k->text.data, k->dtype);
    } else {
        require(user_source_read(k->text, &memory, &code) == JIT_OK);
        line_write_source(line, &code);
    }
    arena_free(&memory);
}

static void check_recorded(const manifest_kernel *k) {
    text line = {0};
    manifest again = {0};
    write_line(k, &line);
    require(manifest_parse(&again, text_slice(&line), "recorded") == JIT_OK);
    require(again.count == 1 && slices_equal(manifest_meaning(again.kernels), manifest_meaning(k)));
    manifest_free(&again);
    text_free(&line);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    manifest m = {.report = check_problem, .read_file = read_file};
    jit_status status = manifest_parse(&m, (slice){data, size}, "fuzz");
    require(status == JIT_OK || status == JIT_ERROR_KERNEL);
    for (size_t i = 0; i < m.count; i++)
        check_recorded(&m.kernels[i]);
    manifest_free(&m);
    return 0;
}
