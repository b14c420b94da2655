#include "expr/workspace.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// How much of a long line is shown on each side of the caret.
enum { CONTEXT = 60 };

void workspace_out_of_memory(workspace *w) {
    (void)fail_memory();
    longjmp(w->escape, 1);
}

void *workspace_alloc(workspace *w, size_t count, size_t size) {
    void *memory = arena_alloc(&w->memory, count * size);
    if (!memory)
        workspace_out_of_memory(w);
    return memory;
}

char *workspace_copy(workspace *w, slice s) {
    return memcpy(workspace_alloc(w, s.size + 1, 1), s.data, s.size);
}

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

static unsigned characters_between(const char *from, const char *to) {
    unsigned count = 0;
    for (; from < to; from++)
        count += !continues_character(*from);
    return count;
}

static void report_at_caret(const workspace *w, const char *cause) {
    const char *line = w->source;
    unsigned number = w->origin.line, column = w->origin.column;
    for (const char *at = w->source; at < w->caret; at++)
        if (*at == '\n')
            line = at + 1, number++, column = 1;
    column += characters_between(line, w->caret);

    const char *first = w->caret - MIN(w->caret - line, CONTEXT);
    const char *last = w->caret + MIN(strcspn(w->caret, "\r\n"), CONTEXT);
    while (first < w->caret && continues_character(*first))
        first++;
    while (last > w->caret && continues_character(*last))
        last--;
    // Control characters would move the caret, or drive the terminal.
    char shown[2 * CONTEXT + 1] = "";
    for (const char *at = first; at < last; at++)
        shown[at - first] = (char)((unsigned char)*at < ' ' || *at == 0x7F ? ' ' : *at);

    error_set(JIT_ERROR_KERNEL, "%s:%u:%u: %s\n  %s\n  %*s^", w->origin.name ?: "kernel", number,
              column, cause, shown, (int)characters_between(first, w->caret), "");
}

void workspace_fail(workspace *w, const char *format, ...) {
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (w->source)
        report_at_caret(w, cause);
    else if (w->origin.name)
        error_set(JIT_ERROR_KERNEL, "%s:%u:%u: %s", w->origin.name, w->origin.line,
                  w->origin.column, cause);
    else
        error_set(JIT_ERROR_KERNEL, "%s", cause);
    longjmp(w->escape, 1);
}
