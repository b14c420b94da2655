// The hipjit command.
#include "build_config.h"
#include "cli/describe.h"
#include "expr/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE(name) extern const command name##_command;
COMMANDS(DECLARE)
#define ADDRESS(name) &name##_command,
static const command *const commands[] = {COMMANDS(ADDRESS) NULL};

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static jit_status invoke(const command *c, char **words, size_t count) {
    for (size_t i = 0; i < count && strcmp(words[i], "--") != 0; i++)
        if (asks_for_help(words[i])) {
            describe_command(c);
            return JIT_OK;
        }
    argument *items = calloc(count + 1, sizeof *items);
    arguments args;
    jit_status status = items ? arguments_parse(c, words, count, items, &args) : fail_memory();
    if (status == JIT_OK)
        status = c->run(&args);
    free(items);
    return status;
}

// Answers a word that asks about the program itself, if this is one.
static bool describe(const char *word) {
    if (asks_for_help(word) || strcmp(word, "help") == 0)
        describe_overview(commands, stdout);
    else if (strcmp(word, "--version") == 0)
        printf("hipjit %s\n", jit_version());
    else if (strcmp(word, "--man") == 0)
        describe_as_man_page(commands);
    else if (strcmp(word, "--completion") == 0)
        describe_as_completion(commands);
    else
        return false;
    return true;
}

static jit_status dispatch(char **words, size_t count) {
    if (describe(words[0]))
        return JIT_OK;
    suggestion s = {.typed = slice_of(words[0])};
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(words[0], commands[i]->name) == 0)
            return invoke(commands[i], words + 1, count - 1);
        suggestion_consider(&s, slice_of(commands[i]->name));
    }
    if (s.nearest.size)
        return fail(JIT_ERROR_ARGUMENT, "unknown command '%s'; did you mean '%.*s'?", words[0],
                    SLICE_ARGS(s.nearest));
    return fail(JIT_ERROR_ARGUMENT, "unknown command '%s'; see `hipjit --help`", words[0]);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        describe_overview(commands, stderr);
        return 2;
    }
    jit_status status = dispatch(argv + 1, (size_t)argc - 1);
    if (status == JIT_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = fail(JIT_ERROR_SYSTEM, "cannot write the results: %m");
    if (status == JIT_OK)
        return 0;
    fflush(stdout);
    fprintf(stderr, "hipjit: %s\n", jit_last_error());
    return status == JIT_ERROR_ARGUMENT || status == JIT_ERROR_KERNEL ? 2 : 1;
}
