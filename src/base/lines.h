// Text as editors save it.
#pragma once

#include "base/common.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

slice without_byte_order_mark(slice contents);
// Takes the next line, blank or not, off the front of `rest`. It may end in LF, CRLF, CR or
// nothing.
bool slice_next_line(slice *rest, slice *line);
// Leaves ASCII on one line: a control character becomes a space, and any other byte a '?'.
void make_printable(char *string);
// The prefixes are space-separated.
bool starts_with_any(const char *string, const char *prefixes);
