#include "base/lines.h"

#include <string.h>

slice without_byte_order_mark(slice contents) {
    bool marked = contents.size >= 3 && memcmp(contents.data, "\xEF\xBB\xBF", 3) == 0;
    return marked ? (slice){contents.data + 3, contents.size - 3} : contents;
}

bool slice_next_line(slice *rest, slice *line) {
    if (!rest->size)
        return false;
    size_t size = 0;
    while (size < rest->size && rest->data[size] != '\n' && rest->data[size] != '\r')
        size++;
    *line = (slice){rest->data, size};
    size += size < rest->size && rest->data[size] == '\r';
    size += size < rest->size && rest->data[size] == '\n';
    *rest = (slice){rest->data + size, rest->size - size};
    return true;
}

void make_printable(char *string) {
    for (unsigned char *at = (unsigned char *)string; *at; at++)
        *at = *at < ' ' ? ' ' : *at > '~' ? '?' : *at;
}

bool starts_with_any(const char *string, const char *prefixes) {
    for (slice rest = slice_of(prefixes), prefix; slice_next(&rest, ' ', &prefix);)
        if (strncmp(string, prefix.data, prefix.size) == 0)
            return true;
    return false;
}
