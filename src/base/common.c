#include "base/common.h"

#include <string.h>

static bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

slice slice_trim(slice s) {
    while (s.size && is_blank(s.data[0]))
        s.data++, s.size--;
    while (s.size && is_blank(s.data[s.size - 1]))
        s.size--;
    return s;
}

bool slice_next(slice *rest, char separator, slice *piece) {
    while (rest->size) {
        const char *end = memchr(rest->data, separator, rest->size);
        size_t size = end ? (size_t)(end - rest->data) : rest->size;
        *piece = slice_trim((slice){rest->data, size});
        size += end != NULL;
        *rest = (slice){rest->data + size, rest->size - size};
        if (piece->size)
            return true;
    }
    return false;
}
