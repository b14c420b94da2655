#include "templates/template.h"

#include "base/map.h"

#include <assert.h>
#include <string.h>

static bool is_letter_or_digit(char c) {
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static void bind(template_scope *scope, template_binding binding) {
    template_binding *place = scope->bindings;
    while (place->name && strcmp(place->name, binding.name) != 0)
        place++;
    assert(place + 1 < scope->bindings + MAX_BINDINGS);
    *place = binding;
}

void template_bind(template_scope *scope, const char *name, const char *value) {
    bind(scope, (template_binding){name, value});
}

void template_bind_list(template_scope *scope, const char *name, const template_scope *items,
                        size_t count) {
    bind(scope, (template_binding){name, .items = items, .count = count});
}

typedef struct scope_chain {
    const template_scope *scope;
    const struct scope_chain *outer;
} scope_chain;

static const template_binding *find(const scope_chain *chain, slice name) {
    for (; chain && name.size; chain = chain->outer)
        for (const template_scope *scope = chain->scope; scope; scope = scope->outer)
            for (const template_binding *b = scope->bindings; b->name; b++)
                if (b->name[0] == name.data[0] && slice_is(name, b->name))
                    return b;
    return NULL;
}

static void substitute(text *out, slice source, const scope_chain *chain) {
    const char *at = source.data, *end = at + source.size, *sign;
    while ((sign = memchr(at, '$', (size_t)(end - at)))) {
        slice name = {sign + 1, 0};
        while (is_letter_or_digit(name.data[name.size]))
            name.size++;
        const template_binding *binding = find(chain, name);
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

static bool holds(const template_binding *b) {
    return b->value ? *b->value && strcmp(b->value, "0") != 0 : b->count != 0;
}

// Expands up to the end of the block that `source` is in, and gives what follows that. Without
// `is_on` it only finds the end.
static const char *expand(text *out, const char *source, const scope_chain *chain, bool is_on,
                          bool is_on_after_else) {
    while (*source) {
        slice words, verb = {0}, line = next_directive(source, &words);
        if (is_on)
            substitute(out, (slice){source, (size_t)(line.data - source)}, chain);
        source = line.data + line.size;
        if (!slice_next(&words, ' ', &verb) || slice_is(verb, "end"))
            break;
        const template_binding *b = is_on ? find(chain, words) : NULL;
        if (slice_is(verb, "else")) {
            is_on = is_on_after_else;
        } else if (is_on && !b) {
            text_format(out, "#error the template has no %.*s\n", SLICE_ARGS(words));
        } else if (slice_is(verb, "insert")) {
            text_add(out, b ? b->value : "");
        } else if (slice_is(verb, "if")) {
            source = expand(out, source, chain, b && holds(b), b && !holds(b));
        } else {
            const char *block = source;
            for (size_t i = 0; b && i < b->count; i++)
                source = expand(out, block, &(scope_chain){&b->items[i], chain}, true, false);
            source = source == block ? expand(out, block, chain, false, false) : source;
        }
    }
    return source;
}

void template_expand(text *out, const char *source, const template_scope *scope) {
    expand(out, source, &(scope_chain){scope, NULL}, true, false);
}

// The name that ends at `bracket`.
static slice name_before(const char *start, const char *bracket) {
    const char *first = bracket;
    while (first > start && (is_letter_or_digit(first[-1]) || first[-1] == '_'))
        first--;
    return (slice){first, (size_t)(bracket - first)};
}

// Whether a line that starts with the word defines something that is called.
static bool defines_called(slice paragraph, const char *word, const map *called, bool *defines) {
    const char *end = paragraph.data + paragraph.size;
    for (const char *at = paragraph.data; (at = memmem(at, (size_t)(end - at), word, strlen(word)));
         at++) {
        if (at > paragraph.data && at[-1] != '\n')
            continue;
        *defines = true;
        if (map_get(called, name_before(at, strchr(at, '(')), 0))
            return true;
    }
    return false;
}

static bool is_needed(slice paragraph, const map *called) {
    bool defines = false;
    return defines_called(paragraph, "DEVICE ", called, &defines) || !defines ||
           defines_called(paragraph, "#define ", called, &defines);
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
