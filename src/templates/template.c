#include "templates/template.h"

#include "base/map.h"

#include <string.h>

static bool is_letter_or_digit(char c) {
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static const template_binding *find_in(const template_scope *scope, slice name) {
    for (size_t i = 0; scope && i < MAX_BINDINGS && scope->bindings[i].name; i++)
        if (scope->bindings[i].name[0] == name.data[0] && slice_is(name, scope->bindings[i].name))
            return &scope->bindings[i];
    return NULL;
}

static void substitute(text *out, slice source, const template_scope *item,
                       const template_scope *scope) {
    const char *at = source.data, *end = at + source.size, *sign;
    while ((sign = memchr(at, '$', (size_t)(end - at)))) {
        slice name = {sign + 1, 0};
        while (is_letter_or_digit(name.data[name.size]))
            name.size++;
        const template_binding *binding = find_in(item, name);
        binding = binding ? binding : find_in(scope, name);
        text_append(out, at, (size_t)((binding ? sign : name.data + name.size) - at));
        text_add(out, binding ? binding->value : "");
        at = name.data + name.size;
    }
    text_append(out, at, (size_t)(end - at));
}

// The next directive's whole line, and its words; both are empty, at the end, if there is none.
static slice next_directive(const char *from, slice *words) {
    const char *mark = strstr(from, "// @");
    if (!mark)
        return *words = (slice){from + strlen(from), 0};
    const char *start = mark, *end = strchr(mark, '\n');
    while (start > from && start[-1] == ' ')
        start--;
    *words = (slice){mark + 4, (size_t)(end - mark - 4)};
    return (slice){start, (size_t)(end + 1 - start)};
}

void template_expand(text *out, const char *source, const template_scope *scope) {
    while (*source) {
        slice words, verb, line = next_directive(source, &words);
        substitute(out, (slice){source, (size_t)(line.data - source)}, NULL, scope);
        source = line.data + line.size;
        const template_binding *binding =
            slice_next(&words, ' ', &verb) ? find_in(scope, words) : NULL;
        if (!binding) {
            text_append(out, line.data, line.size);
        } else if (slice_is(verb, "insert")) {
            text_add(out, binding->value);
        } else {
            line = next_directive(source, &words);
            slice block = {source, (size_t)(line.data - source)};
            for (size_t i = 0; i < binding->count; i++)
                substitute(out, block, &binding->items[i], scope);
            source = line.data + line.size;
        }
    }
}

// The name that ends at `bracket`.
static slice name_before(const char *start, const char *bracket) {
    const char *first = bracket;
    while (first > start && (is_letter_or_digit(first[-1]) || first[-1] == '_'))
        first--;
    return (slice){first, (size_t)(bracket - first)};
}

static bool is_needed(slice paragraph, const map *called) {
    const char *end = paragraph.data + paragraph.size;
    bool defines = false;
    for (const char *at = paragraph.data; (at = memmem(at, (size_t)(end - at), "DEVICE ", 7));
         at++) {
        if (at > paragraph.data && at[-1] != '\n')
            continue;
        defines = true;
        if (map_get(called, name_before(at, strchr(at, '(')), 0))
            return true;
    }
    return !defines;
}

static bool note_calls(slice paragraph, map *called, arena *a) {
    const char *end = paragraph.data + paragraph.size;
    for (const char *at = paragraph.data; (at = memchr(at, '(', (size_t)(end - at))); at++) {
        slice name = name_before(paragraph.data, at);
        if (name.size && !map_put(called, a, name, 0, called))
            return false;
    }
    return true;
}

static slice last_paragraph(slice source) {
    const char *end = source.data + source.size, *start = end - 1;
    while (start > source.data + 1 && !(start[-1] == '\n' && start[-2] == '\n' && *start > ' '))
        start--;
    start = start > source.data + 1 ? start : source.data;
    return (slice){start, (size_t)(end - start)};
}

// A function is defined before it is called, so one pass from the end finds all that are needed.
jit_status template_prune(text *out, slice source) {
    struct kept {
        slice paragraph;
        struct kept *next;
    } *first = NULL;
    arena a = {0};
    map called = {0};
    while (source.size && !out->failed) {
        slice paragraph = last_paragraph(source);
        source.size -= paragraph.size;
        if (!is_needed(paragraph, &called))
            continue;
        struct kept *kept = arena_alloc(&a, sizeof *kept);
        out->failed = !kept || !note_calls(paragraph, &called, &a);
        if (kept) {
            *kept = (struct kept){paragraph, first};
            first = kept;
        }
    }
    for (; first; first = first->next)
        text_append(out, first->paragraph.data, first->paragraph.size);
    arena_free(&a);
    return text_status(out);
}
