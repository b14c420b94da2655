#include "supply/sealed.h"

#include "base/lines.h"
#include "base/text.h"

#include <string.h>

#define PASS_IT "; pass the file's text as a named header"

// Reads C++ a character at a time, as if lines that end in a backslash were joined.
typedef struct {
    const char *at;
    unsigned line;
} cursor;

static char peek(cursor *c) {
    while (c->at[0] == '\\' && c->at[1 + strspn(c->at + 1, " \t")] == '\n') {
        c->at = strchr(c->at, '\n') + 1;
        c->line++;
    }
    return *c->at;
}

static char take(cursor *c) {
    char taken = peek(c);
    c->at += taken != '\0';
    c->line += taken == '\n';
    return taken;
}

static bool accept(cursor *c, const char *expected) {
    cursor ahead = *c;
    for (; *expected; expected++)
        if (take(&ahead) != *expected)
            return false;
    *c = ahead;
    return true;
}

// Stops at the end of a line.
static void skip_blanks(cursor *c) {
    while (peek(c)) {
        if (accept(c, "/*")) {
            while (!accept(c, "*/") && take(c))
                continue;
        } else if (accept(c, "//")) {
            while (peek(c) && peek(c) != '\n')
                take(c);
        } else if (strchr(" \t\v\f", peek(c))) {
            take(c);
        } else {
            return;
        }
    }
}

typedef struct {
    char text[256]; // cut short if need be
} word;

static void word_add(word *w, size_t *size, char added) {
    if (*size + 1 < sizeof w->text)
        w->text[(*size)++] = added;
    w->text[*size] = '\0';
}

// A name, or a number with its digit separators.
static word take_word(cursor *c) {
    word w;
    w.text[0] = '\0';
    bool number = peek(c) >= '0' && peek(c) <= '9';
    for (size_t size = 0;
         peek(c) && (strchr(NAME_CHARACTERS, *c->at) || (number && *c->at == '\''));)
        word_add(&w, &size, take(c));
    return w;
}

static bool list_has(const char *list, const char *wanted) {
    for (slice rest = slice_of(list), item; slice_next(&rest, ' ', &item);)
        if (slice_is(item, wanted))
            return true;
    return false;
}

static bool leads_out(const char *path) {
    return path[0] == '/' || strstr(path, "..");
}

static jit_status check_included(cursor *c, const char *file) {
    skip_blanks(c);
    const char *close = accept(c, "\"") ? "\"" : accept(c, "<") ? ">" : NULL;
    if (!close)
        return fail(JIT_ERROR_KERNEL, "%s:%u: a header's name must be written out, not computed",
                    file, c->line);
    word name = {""};
    size_t size = 0;
    while (peek(c) && peek(c) != '\n' && !accept(c, close))
        word_add(&name, &size, take(c));
    if (leads_out(name.text) || size + 1 == sizeof name.text)
        return fail(JIT_ERROR_KERNEL, "%s:%u: '%s' would be read from disk" PASS_IT, file, c->line,
                    name.text);
    return JIT_OK;
}

// Passes over a literal whose opening quote has been taken. It may be inline assembly.
static jit_status check_literal(cursor *c, const char *closing, bool raw, const char *file) {
    while (peek(c) && (raw || peek(c) != '\n') && !accept(c, closing)) {
        if (accept(c, ".incbin") || accept(c, ".include "))
            return fail(JIT_ERROR_KERNEL, "%s:%u: this assembly would read a file from disk", file,
                        c->line);
        if (take(c) == '\\' && !raw)
            take(c);
    }
    return JIT_OK;
}

static jit_status check_raw_literal(cursor *c, const char *file) {
    word closing = {")"};
    size_t size = 1;
    while (size <= 16 && peek(c) && peek(c) != '(')
        word_add(&closing, &size, take(c));
    word_add(&closing, &size, '"');
    return check_literal(c, closing.text, true, file);
}

static jit_status check_token(cursor *c, bool starts_line, const char *file) {
    if (starts_line && (accept(c, "#") || accept(c, "%:"))) {
        skip_blanks(c);
        word directive = take_word(c);
        return list_has("include include_next import embed", directive.text)
                   ? check_included(c, file)
                   : JIT_OK;
    }
    word w = take_word(c);
    if (!w.text[0]) {
        char first = take(c);
        bool quote = first == '"' || first == '\'';
        return quote ? check_literal(c, (char[]){first, '\0'}, false, file) : JIT_OK;
    }
    if (peek(c) == '"' && list_has("R u8R uR UR LR", w.text) && take(c))
        return check_raw_literal(c, file);
    if (w.text[0] != '_' || !list_has("__has_include __has_include_next __has_embed", w.text))
        return JIT_OK;
    skip_blanks(c);
    return accept(c, "(") ? check_included(c, file) : JIT_OK;
}

static jit_status check_text(const char *contents, const char *file) {
    cursor c = {contents, 1};
    bool starts_line = true;
    for (skip_blanks(&c); peek(&c); skip_blanks(&c)) {
        bool ends_line = peek(&c) == '\n';
        TRY(check_token(&c, starts_line, file));
        starts_line = ends_line;
    }
    return JIT_OK;
}

static jit_status check_option(const char *option) {
    if (starts_with_any(option, "-D"))
        return check_text(option, "an option");
    if (strchr(option, '/') || strstr(option, "..") ||
        starts_with_any(option, "-I -include -isystem -iquote --include --pre-include @"))
        return fail(JIT_ERROR_ARGUMENT, "the option '%.200s' would read from disk" PASS_IT, option);
    if (starts_with_any(option, "--offload-arch --gpu-architecture -arch -mcpu"))
        return fail(JIT_ERROR_ARGUMENT,
                    "the option '%.200s' is not allowed: hipjit names the target", option);
    return JIT_OK;
}

jit_status sealed_check(const jit_source_code *code) {
    for (size_t i = 0; i < code->option_count; i++)
        TRY(check_option(code->options[i]));
    for (size_t i = 0; i < code->header_count; i++) {
        // hipRTC writes each header to a file of that name.
        const char *name = code->headers[i].name;
        size_t size = strspn(name, NAME_CHARACTERS "./+-");
        if (!size || size > 200 || name[size] || leads_out(name))
            return fail(JIT_ERROR_ARGUMENT,
                        "the header name '%.200s' must be a relative path of at most 200 letters, "
                        "digits and _.+-/, without '..'",
                        name);
        TRY(check_text(code->headers[i].text, name));
    }
    text file = {0};
    text_format(&file, "%s.hip", code->entry);
    jit_status status = check_text(code->text, text_string(&file));
    text_free(&file);
    return status;
}
