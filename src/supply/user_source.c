#include "supply/user_source.h"

#include "base/lines.h"
#include "base/message.h"
#include "supply/sealed.h"

#include <stdlib.h>
#include <string.h>

enum { LAYOUT_VERSION = 1 };

static jit_status check_sizes(size_t bytes, size_t options, size_t headers) {
    if (bytes <= MAX_SOURCE_BYTES && options <= MAX_SOURCE_OPTIONS && headers <= MAX_SOURCE_HEADERS)
        return JIT_OK;
    return fail(JIT_ERROR_ARGUMENT,
                "a source may have at most %d options and %d headers, and %d bytes in all",
                MAX_SOURCE_OPTIONS, MAX_SOURCE_HEADERS, MAX_SOURCE_BYTES);
}

static jit_status check_pointers(const jit_source_code *code) {
    if (!code->text || !code->entry)
        return fail(JIT_ERROR_ARGUMENT, "the source's %s is NULL", code->text ? "entry" : "text");
    for (size_t i = 0; i < code->option_count; i++)
        if (!code->options || !code->options[i])
            return fail(JIT_ERROR_ARGUMENT, "the source's option %zu is NULL", i);
    for (size_t i = 0; i < code->header_count; i++)
        if (!code->headers || !code->headers[i].name || !code->headers[i].text)
            return fail(JIT_ERROR_ARGUMENT, "the source's header %zu has a NULL name or text", i);
    return JIT_OK;
}

static void put_file(text *bytes, const char *contents) {
    if (bytes->size > MAX_SOURCE_BYTES)
        return;
    text plain = {0};
    slice rest =
        without_byte_order_mark((slice){contents, strnlen(contents, 2 * MAX_SOURCE_BYTES)});
    for (slice line; slice_next_line(&rest, &line);) {
        text_append(&plain, line.data, line.size);
        text_add(&plain, "\n");
    }
    message_put_bytes(bytes, text_slice(&plain));
    bytes->failed |= plain.failed;
    text_free(&plain);
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const jit_header *const *)a)->name, (*(const jit_header *const *)b)->name);
}

jit_status user_source_write(const jit_source_code *code, text *bytes) {
    TRY(check_sizes(0, code->option_count, code->header_count));
    TRY(check_pointers(code));
    const jit_header *sorted[MAX_SOURCE_HEADERS];
    for (size_t i = 0; i < code->header_count; i++)
        sorted[i] = &code->headers[i];
    qsort(sorted, code->header_count, sizeof *sorted, compare_names);

    message_put_u32(bytes, LAYOUT_VERSION);
    message_put_string(bytes, code->entry);
    put_file(bytes, code->text);
    message_put_u32(bytes, (uint32_t)code->option_count);
    message_put_u32(bytes, (uint32_t)code->header_count);
    for (size_t i = 0; i < code->option_count; i++)
        message_put_string(bytes, code->options[i]);
    for (size_t i = 0; i < code->header_count; i++) {
        message_put_string(bytes, sorted[i]->name);
        put_file(bytes, sorted[i]->text);
    }
    TRY(text_status(bytes));
    return check_sizes(bytes->size, 0, 0);
}

static bool is_symbol(const char *name) {
    size_t size = strspn(name, NAME_CHARACTERS);
    return size && size <= 1024 && !name[size];
}

jit_status user_source_read(slice bytes, arena *a, jit_source_code *code) {
    message_reader reader = {.rest = bytes};
    reader.failed = message_get_u32(&reader) != LAYOUT_VERSION;
    *code = (jit_source_code){.entry = message_get_string(&reader)};
    code->text = message_get_string(&reader);
    code->option_count = message_get_u32(&reader);
    code->header_count = message_get_u32(&reader);
    TRY(check_sizes(bytes.size, code->option_count, code->header_count));
    const char **options = arena_alloc(a, code->option_count * sizeof *options);
    jit_header *headers = arena_alloc(a, code->header_count * sizeof *headers);
    if (!options || !headers)
        return fail_memory();
    for (size_t i = 0; i < code->option_count; i++)
        options[i] = message_get_string(&reader);
    for (size_t i = 0; i < code->header_count; i++) {
        headers[i].name = message_get_string(&reader);
        headers[i].text = message_get_string(&reader);
        if (i && !reader.failed && strcmp(headers[i - 1].name, headers[i].name) == 0)
            return fail(JIT_ERROR_ARGUMENT, "two headers are named '%.200s'", headers[i].name);
    }
    code->options = options;
    code->headers = headers;
    if (reader.failed || reader.rest.size)
        return fail(JIT_ERROR_ARGUMENT, "the request for a user's source is malformed");
    if (!is_symbol(code->entry))
        return fail(JIT_ERROR_ARGUMENT,
                    "the entry '%.200s' is not a plain name; give that of an extern \"C\" "
                    "__global__ function",
                    code->entry);
    return sealed_check(code);
}

const char *user_source_entry(slice bytes) {
    message_reader reader = {.rest = bytes};
    message_get_u32(&reader);
    const char *entry = message_get_string(&reader);
    return is_symbol(entry) ? entry : "?";
}
