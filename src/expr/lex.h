// Kernel text to tokens, one at a time.
#pragma once

#include "expr/workspace.h"

typedef enum { TOKEN_END, TOKEN_NAME, TOKEN_INTEGER, TOKEN_REAL, TOKEN_SIGN } token_kind;

typedef struct {
    token_kind kind;
    slice text;
    uint64_t integer;
    double real;
    jit_dtype type; // of an integer with a u or l suffix
} token;

// The first token at or after `at`, in terminated text.
token lex(workspace *w, const char *at);

static inline token lex_after(workspace *w, token t) {
    return lex(w, t.text.data + t.text.size);
}

static inline bool token_is(token t, const char *sign) {
    return t.kind == TOKEN_SIGN && slice_is(t.text, sign);
}
