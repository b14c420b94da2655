// Kernel text to tokens, one at a time.
#pragma once

#include "expr/workspace.h"

typedef enum { TOKEN_END, TOKEN_NAME, TOKEN_INTEGER, TOKEN_REAL, TOKEN_SIGN, TOKEN_BAD } token_kind;

typedef struct {
    token_kind kind;
    slice text;
    uint64_t integer;
    double real;
    jit_dtype type; // of an integer with a u or l suffix
} token;

// The first token at or after `at`, in terminated text. With no workspace to fail in, text that is
// no token gives a bad one.
token lex(workspace *w, const char *at);

static inline token lex_after(workspace *w, token t) {
    return lex(w, t.text.data + t.text.size);
}

// A sign has one character or two.
static inline bool token_is(token t, const char *sign) {
    return t.kind == TOKEN_SIGN && t.text.data[0] == sign[0] &&
           (t.text.size == 1 ? !sign[1] : t.text.data[1] == sign[1]);
}

static inline bool token_is_word(token t, const char *word) {
    return t.kind == TOKEN_NAME && slice_is(t.text, word);
}
