// A growing buffer of text or bytes, always terminated. A zeroed one is empty. Running out of
// memory sets `failed` and drops what follows, so a writer checks once, with text_status().
#pragma once

#include "base/error.h"

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} text;

// Adds `size` bytes for the caller to fill; NULL when there is no memory.
char *text_extend(text *t, size_t size);
void text_append(text *t, const void *data, size_t size);
void text_add(text *t, const char *string);
PRINTF_LIKE(2) void text_format(text *t, const char *format, ...);
// The fewest digits that read back as this float (if `single`) or double, whatever the locale.
void text_add_real(text *t, double value, bool single);
void text_truncate(text *t, size_t size);
void text_free(text *t);

static inline const char *text_string(const text *t) {
    return t->data ? t->data : "";
}

static inline slice text_slice(const text *t) {
    return (slice){text_string(t), t->size};
}

static inline jit_status text_status(const text *t) {
    return t->failed ? fail_memory() : JIT_OK;
}

// strtod, whatever the locale.
double real_parse(const char *start, const char **end);
