#include "expr/lex.h"

#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// <ctype.h> follows the host program's locale; the language does not.
static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c) {
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool starts_with(const char *at, const char *prefix) {
    return at[0] == prefix[0] && strncmp(at, prefix, strlen(prefix)) == 0;
}

static token bad(workspace *w, const char *at, const char *cause) {
    if (!w)
        return (token){.kind = TOKEN_BAD, .text = {at, 0}};
    w->caret = at;
    workspace_fail(w, "%s", cause);
}

// Stops at a comment that is never closed.
static const char *skip_blanks(const char *at) {
    for (;;) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
            at++;
        } else if (starts_with(at, "\xC2\xA0")) { // a no-break space, as pasted from a web page
            at += 2;
        } else if (starts_with(at, "\xEF\xBB\xBF")) { // a byte order mark
            at += 3;
        } else if (*at == '#' || starts_with(at, "//")) {
            at += strcspn(at, "\r\n");
        } else if (starts_with(at, "/*")) {
            const char *end = strstr(at + 2, "*/");
            if (!end)
                return at;
            at = end + 2;
        } else {
            return at;
        }
    }
}

static const char *read_integer_suffix(const char *at, token *t) {
    size_t size = MIN(strspn(at, "uUlL"), 3);
    bool is_unsigned = memchr(at, 'u', size) || memchr(at, 'U', size);
    bool is_long = size > is_unsigned || t->integer > UINT32_MAX;
    if (is_unsigned || (size && t->integer > INT64_MAX))
        t->type = is_long ? JIT_U64 : JIT_U32;
    else if (size)
        t->type = JIT_I64;
    return at + size;
}

static token lex_number(workspace *w, const char *at) {
    // Most numbers in the catalogue's forms are one digit, and strtod is slow.
    if (!is_name_character(at[1]) && at[1] != '.')
        return (token){.kind = TOKEN_INTEGER, .text = {at, 1}, .integer = (uint64_t)(at[0] - '0')};
    const char *real_end = NULL, *end = NULL;
    bool hex = at[0] == '0' && (at[1] | 0x20) == 'x';
    token t = {.kind = TOKEN_INTEGER, .real = real_parse(at, &real_end)};
    errno = 0;
    t.integer = strtoull(at, (char **)&end, hex ? 16 : 10);
    if (real_end > end || (*end | 0x20) == 'f') {
        if (isinf(t.real))
            return bad(w, at, "this number is too large for f64; infinity is spelt inf");
        t.kind = TOKEN_REAL;
        end = real_end + ((*real_end | 0x20) == 'f');
    } else if (errno == ERANGE) {
        return bad(w, at, "this integer does not fit in 64 bits; add '.0' to make it a float");
    } else if (!hex && at[0] == '0' && t.integer > 7) {
        return bad(w, at, "a leading zero means octal in C; drop it, or write the number in hex");
    } else {
        end = read_integer_suffix(end, &t);
    }
    if (is_name_character(*end) || *end == '.')
        return bad(w, end, "this cannot follow a number; a product is written with '*'");
    t.text = (slice){at, (size_t)(end - at)};
    return t;
}

token lex(workspace *w, const char *at) {
    at = skip_blanks(at);
    if (starts_with(at, "/*"))
        return bad(w, at, "this comment is never closed");
    if (!*at)
        return (token){.kind = TOKEN_END, .text = {at, 0}};
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return lex_number(w, at);
    size_t size = 0;
    while (is_name_character(at[size]))
        size++;
    if (size)
        return (token){.kind = TOKEN_NAME, .text = {at, size}};

    if (*at == '(' || *at == ')' || *at == ',' || *at == ';')
        return (token){.kind = TOKEN_SIGN, .text = {at, 1}};
    // `++` and `--` are tokens only so that they are refused, not read as two signs.
    for (const char *pair = "**<<>><=>===!=&&||->++--::\"\""; *pair; pair += 2)
        if (pair[0] == at[0] && pair[1] == at[1])
            return (token){.kind = TOKEN_SIGN, .text = {at, 2}};
    if (strchr("+-*/%<>=!~&|^?:{}[].", *at))
        return (token){.kind = TOKEN_SIGN, .text = {at, 1}};
    return bad(w, at,
               *at & 0x80 ? "this character is not ASCII; only comments may hold such characters"
                          : "this character is not part of the language");
}
