#include "cli/command.h"

#include "expr/suggest.h"

#include <stdlib.h>
#include <string.h>

static const command_option *find_option(const command *c, slice name) {
    EACH_OPTION (option, c)
        if (slice_is(name, option->name))
            return option;
    return NULL;
}

static jit_status fail_unknown_option(const command *c, slice name) {
    suggestion s = {.typed = name};
    EACH_OPTION (option, c)
        suggestion_consider(&s, slice_of(option->name));
    if (s.nearest.size)
        return fail(JIT_ERROR_ARGUMENT, "unknown option %.*s; did you mean %.*s?", SLICE_ARGS(name),
                    SLICE_ARGS(s.nearest));
    return fail(JIT_ERROR_ARGUMENT, "unknown option %.*s; see `hipjit %s --help`", SLICE_ARGS(name),
                c->name);
}

// Reads the word at *at, and its value if that is the next word.
static jit_status parse_word(const command *c, char **words, size_t count, size_t *at,
                             argument *item) {
    const char *word = words[*at];
    slice name = {word, strcspn(word, "=")};
    *item = (argument){find_option(c, name), word};
    if (!item->option)
        return strncmp(word, "--", 2) == 0 ? fail_unknown_option(c, name) : JIT_OK;
    bool attached = word[name.size] == '=';
    if (attached && !item->option->value)
        return fail(JIT_ERROR_ARGUMENT, "%s takes no value", item->option->name);
    if (!attached && item->option->value && *at + 1 == count)
        return fail(JIT_ERROR_ARGUMENT, "%s needs a value: %s", item->option->name,
                    item->option->value);
    item->value = attached ? word + name.size + 1 : item->option->value ? words[++*at] : "";
    return JIT_OK;
}

jit_status arguments_parse(const command *c, char **words, size_t count, argument *items,
                           arguments *args) {
    *args = (arguments){items, 0};
    bool only_operands = false;
    for (size_t at = 0; at < count; at++) {
        if (!only_operands && strcmp(words[at], "--") == 0) {
            only_operands = true;
            continue;
        }
        argument item = {NULL, words[at]};
        if (!only_operands)
            TRY(parse_word(c, words, count, &at, &item));
        if (item.option && !item.option->repeats && arguments_get(args, item.option->name))
            return fail(JIT_ERROR_ARGUMENT, "%s is given twice", item.option->name);
        items[args->count++] = item;
    }
    size_t operands = arguments_count(args, NULL);
    if (operands < c->least_operands || operands > c->most_operands)
        return fail(JIT_ERROR_ARGUMENT, "too %s operands; usage: hipjit %s %s",
                    operands < c->least_operands ? "few" : "many", c->name, c->operands);
    return JIT_OK;
}

static bool is_named(const argument *item, const char *name) {
    return name ? item->option && strcmp(item->option->name, name) == 0 : !item->option;
}

const char *arguments_nth(const arguments *args, const char *name, size_t n) {
    for (size_t i = 0; i < args->count; i++)
        if (is_named(&args->items[i], name) && n-- == 0)
            return args->items[i].value;
    return NULL;
}

size_t arguments_count(const arguments *args, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < args->count; i++)
        count += is_named(&args->items[i], name);
    return count;
}

jit_status arguments_read_count(const arguments *args, const char *name, unsigned most,
                                unsigned *value) {
    const char *given = arguments_get(args, name);
    if (!given)
        return JIT_OK;
    char *end = NULL;
    long number = strtol(given, &end, 10);
    if (*end || number < 1 || number > most)
        return fail(JIT_ERROR_ARGUMENT, "%s takes a whole number from 1 to %u, not '%s'", name,
                    most, given);
    *value = (unsigned)number;
    return JIT_OK;
}
