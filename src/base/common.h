#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> // MIN and MAX

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

// Characters that someone else owns, with no terminator. Print with "%.*s" and SLICE_ARGS.
typedef struct {
    const char *data;
    size_t size;
} slice;

#define SLICE_ARGS(s) (int)(s).size, (s).data

static inline slice slice_of(const char *string) {
    return (slice){string, __builtin_strlen(string)};
}

static inline bool slices_equal(slice a, slice b) {
    return a.size == b.size && (a.size == 0 || __builtin_memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_is(slice s, const char *string) {
    return slices_equal(s, slice_of(string));
}

// Takes the next piece off the front of `rest`, with the blanks around it trimmed. Empty pieces are
// passed over.
bool slice_next(slice *rest, char separator, slice *piece);
slice slice_trim(slice s);
