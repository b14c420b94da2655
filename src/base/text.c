#include "base/text.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGES_FROM = 8 << 20 };

char *text_extend(text *t, size_t size) {
    if (t->failed || size > SIZE_MAX / 4 - t->size) {
        t->failed = true;
        return NULL;
    }
    if (t->size + size >= t->capacity) {
        size_t capacity = MAX(t->size + size + 1, t->capacity * 2 + 128);
        char *data = realloc(t->data, capacity);
        if (!data) {
            t->failed = true;
            return NULL;
        }
        // Faulting a large array in a small page at a time takes longer than reading it from a
        // file.
        size_t skew = (uintptr_t)data % (size_t)getpagesize();
        if (capacity >= HUGE_PAGES_FROM)
            madvise(data - skew, capacity + skew, MADV_HUGEPAGE);
        t->data = data;
        t->capacity = capacity;
    }
    t->size += size;
    t->data[t->size] = '\0';
    return t->data + t->size - size;
}

void text_append(text *t, const void *data, size_t size) {
    char *room = text_extend(t, size);
    if (room && size)
        memcpy(room, data, size);
}

void text_add(text *t, const char *string) {
    text_append(t, string, strlen(string));
}

void text_format(text *t, const char *format, ...) {
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (size < sizeof line) {
        text_append(t, line, size);
        return;
    }
    char *room = text_extend(t, size);
    if (room) {
        va_start(arguments, format);
        vsnprintf(room, size + 1, format, arguments);
        va_end(arguments);
    }
}

void text_truncate(text *t, size_t size) {
    if (size < t->size) {
        t->size = size;
        t->data[size] = '\0';
    }
}

void text_free(text *t) {
    free(t->data);
    *t = (text){0};
}

static locale_t c_locale;

static void create_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static locale_t plain_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_c_locale);
    return c_locale;
}

double real_parse(const char *start, const char **end) {
    return strtod_l(start, (char **)end, plain_locale());
}

void text_add_real(text *t, double value, bool single) {
    if (isnan(value)) {
        text_add(t, "nan");
        return;
    }
    char digits[40];
    locale_t previous = uselocale(plain_locale());
    for (int precision = single ? FLT_DIG : DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        // A float must survive both readers: a compiler's, and ours, which goes through double.
        double read = strtod(digits, NULL);
        if (single ? (float)read == value && strtof(digits, NULL) == value : read == value)
            break;
    }
    uselocale(previous);
    text_add(t, digits);
}
