#include "deploy/manifest_line.h"

#include "base/lines.h"
#include "expr/lex.h"
#include "supply/sealed.h"
#include "supply/user_source.h"

#include <string.h>
#include <strings.h>

// What may follow a backslash in a string, and what each stands for.
static const char escape_letters[] = "\"\\nrt", escaped[] = "\"\\\n\r\t";

text_origin line_position(const line_reader *r) {
    text_origin origin = {r->name, r->number, 1};
    for (const char *at = r->whole.data; at < r->rest.data; at++)
        origin.column += (*at & 0xC0) != 0x80;
    return origin;
}

// Puts the reader's position before the last error.
static jit_status blame(const line_reader *r) {
    text_origin at = line_position(r);
    return fail(JIT_ERROR_KERNEL, "%s:%u:%u: %s", at.name, at.line, at.column, jit_last_error());
}

#define fail_here(r, ...) (error_set(JIT_ERROR_KERNEL, __VA_ARGS__), blame(r))

static void advance(line_reader *r, size_t size) {
    r->rest = (slice){r->rest.data + size, r->rest.size - size};
}

static bool starts_with(const line_reader *r, const char *prefix) {
    return r->rest.size >= strlen(prefix) && memcmp(r->rest.data, prefix, strlen(prefix)) == 0;
}

static bool accept(line_reader *r, const char *prefix) {
    bool present = starts_with(r, prefix);
    advance(r, present ? strlen(prefix) : 0);
    return present;
}

static void skip_blanks(line_reader *r) {
    while (accept(r, " ") || accept(r, "\t") || accept(r, "\xC2\xA0")) // a no-break space
        continue;
}

static slice next_word(line_reader *r) {
    skip_blanks(r);
    size_t size = 0;
    while (size < r->rest.size && strchr(NAME_CHARACTERS, r->rest.data[size]))
        size++;
    return (slice){r->rest.data, size};
}

static bool accept_word(line_reader *r, const char *expected) {
    slice word = next_word(r);
    bool same = word.size == strlen(expected) && strncasecmp(word.data, expected, word.size) == 0;
    advance(r, same ? word.size : 0);
    return same;
}

bool line_is_over(line_reader *r) {
    skip_blanks(r);
    return !r->rest.size || starts_with(r, "#") || starts_with(r, "//");
}

// A definition may have a type's name, as in half(x: f32).
static bool is_definition(line_reader r) {
    slice first = next_word(&r);
    advance(&r, first.size);
    skip_blanks(&r);
    if (type_named(first))
        return starts_with(&r, "(") && program_is_definition(r.rest);
    // Not program_is_definition(), which gives up at a character that the parser should point to.
    return !starts_with(&r, ",") &&
           (memmem(r.rest.data, r.rest.size, "->", 2) || memchr(r.rest.data, '{', r.rest.size));
}

// types = type ("," type)*
jit_status line_take_types(line_reader *r, bool listed[TYPE_COUNT]) {
    if ((listed[JIT_NO_DTYPE] = is_definition(*r)))
        return JIT_OK;
    do {
        slice word = next_word(r);
        jit_dtype dtype = type_named(word);
        if (!dtype)
            return fail_here(
                r,
                "expected a type%s%.*s%s; a line is like 'f16,bf16 gelu(x)' or a whole "
                "definition, and the types are %s",
                word.size ? ", not '" : "", (int)MIN(word.size, 60), word.data,
                word.size ? "'" : "", type_names());
        listed[dtype] = true;
        advance(r, word.size);
        skip_blanks(r);
    } while (accept(r, ","));
    return JIT_OK;
}

bool line_accept_source(line_reader *r) {
    line_reader ahead = *r;
    // With a bracket after it, it is the name of a definition.
    if (!accept_word(&ahead, "source") || (skip_blanks(&ahead), starts_with(&ahead, "(")))
        return false;
    *r = ahead;
    return true;
}

static jit_status take_quoted(line_reader *r, text *value) {
    skip_blanks(r);
    if (!accept(r, "\""))
        return fail_here(r, "expected a string in straight double quotes");
    for (; !accept(r, "\""); advance(r, 1)) {
        bool is_escape = accept(r, "\\");
        if (!r->rest.size)
            return fail_here(r, "this string is never closed");
        const char *letter = strchr(escape_letters, r->rest.data[0]);
        if (is_escape && !letter)
            return fail_here(r, "a backslash may come only before \", \\, n, r or t");
        text_append(value, is_escape ? &escaped[letter - escape_letters] : r->rest.data, 1);
    }
    return text_status(value);
}

static jit_status take_file(line_reader *r, text *contents) {
    skip_blanks(r);
    const line_reader start = *r;
    text path = {0};
    jit_status status = take_quoted(r, &path);
    if (status == JIT_OK && !r->read_file)
        status = fail_here(&start, "this manifest cannot name files");
    if (status == JIT_OK && r->read_file(r->name, text_string(&path), contents) != JIT_OK)
        status = blame(&start);
    if (status == JIT_OK && strlen(text_string(contents)) != contents->size)
        status = fail_here(&start, "%s is not text, or is UTF-16; save it as UTF-8", path.data);
    text_free(&path);
    return status;
}

// string = quoted | "file" quoted
static jit_status take_string(line_reader *r, arena *a, const char **string) {
    text value = {0};
    jit_status status = accept_word(r, "file") ? take_file(r, &value) : take_quoted(r, &value);
    if (status == JIT_OK && !(*string = arena_copy(a, text_slice(&value))))
        status = fail_memory();
    text_free(&value);
    return status;
}

// source = "source" name string ("option" string | "header" string string)*
static jit_status take_source(line_reader *r, arena *a, jit_source_code *code) {
    const char **options = arena_alloc(a, MAX_SOURCE_OPTIONS * sizeof *options);
    jit_header *headers = arena_alloc(a, MAX_SOURCE_HEADERS * sizeof *headers);
    slice entry = next_word(r);
    *code =
        (jit_source_code){.entry = arena_copy(a, entry), .options = options, .headers = headers};
    if (!options || !headers || !code->entry)
        return fail_memory();
    if (!entry.size)
        return fail_here(r, "expected the name of the source's entry");
    advance(r, entry.size);
    TRY(take_string(r, a, &code->text));
    while (!line_is_over(r)) {
        if (code->option_count < MAX_SOURCE_OPTIONS && accept_word(r, "option")) {
            TRY(take_string(r, a, &options[code->option_count++]));
        } else if (code->header_count < MAX_SOURCE_HEADERS && accept_word(r, "header")) {
            TRY(take_string(r, a, &headers[code->header_count].name));
            TRY(take_string(r, a, &headers[code->header_count++].text));
        } else {
            return fail_here(r, "expected 'option' (at most %d), 'header' (at most %d) or the end",
                             MAX_SOURCE_OPTIONS, MAX_SOURCE_HEADERS);
        }
    }
    return JIT_OK;
}

jit_status line_take_source(line_reader *r, text *bytes) {
    const line_reader start = *r;
    arena a = {0};
    jit_source_code code;
    jit_status status = take_source(r, &a, &code);
    if (status == JIT_OK &&
        (user_source_write(&code, bytes) || user_source_read(text_slice(bytes), &a, &code)))
        status = blame(&start);
    arena_free(&a);
    return status;
}

// Each run of blanks, line breaks and comments becomes one space.
void line_write_kernel(text *line, const char *kernel, jit_dtype dtype) {
    if (dtype)
        text_format(line, "%s ", types[dtype].name);
    workspace never_fails = {0};
    const char *end = NULL;
    for (token t = lex(&never_fails, kernel); t.kind != TOKEN_END; t = lex(&never_fails, end)) {
        text_format(line, "%s%.*s", end && end != t.text.data ? " " : "", SLICE_ARGS(t.text));
        end = t.text.data + t.text.size;
    }
}

static void write_quoted(text *line, const char *before, const char *string) {
    text_format(line, "%s \"", before);
    for (; *string; string++) {
        const char *special = strchr(escaped, *string);
        if (special)
            text_add(line, "\\");
        text_append(line, special ? &escape_letters[special - escaped] : string, 1);
    }
    text_add(line, "\"");
}

void line_write_source(text *line, const jit_source_code *code) {
    text_format(line, "source %s", code->entry);
    write_quoted(line, "", code->text);
    for (size_t i = 0; i < code->option_count; i++)
        write_quoted(line, " option", code->options[i]);
    for (size_t i = 0; i < code->header_count; i++) {
        write_quoted(line, " header", code->headers[i].name);
        write_quoted(line, "", code->headers[i].text);
    }
}
