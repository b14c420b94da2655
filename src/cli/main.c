// The hipjit command.
#include "build_config.h"
#include "cli/command.h"
#include "expr/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE(name) extern const command name##_command;
COMMANDS(DECLARE)
#define ADDRESS(name) &name##_command,
static const command *const commands[] = {COMMANDS(ADDRESS)};

static void print_overview(FILE *out) {
    fputs("usage: hipjit COMMAND [OPTION]...\n\n"
          "Turns one line of maths into a GPU kernel.\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`hipjit COMMAND --help` lists a command's options; `hipjit --version` gives the "
          "version.\n",
          out);
}

static void print_help(const command *c) {
    printf("usage: hipjit %s %s%s%s\n\n%s\n", c->name, c->operands, *c->operands ? " " : "",
           c->options ? "[OPTION]..." : "", c->summary);
    for (const command_option *option = c->options; option && option->name; option++)
        printf("%s  %s %-*s  %s\n", option == c->options ? "\n" : "", option->name,
               21 - (int)strlen(option->name), option->value ? option->value : "", option->help);
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static jit_status invoke(const command *c, char **words, size_t count) {
    for (size_t i = 0; i < count && strcmp(words[i], "--") != 0; i++)
        if (asks_for_help(words[i])) {
            print_help(c);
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

static jit_status dispatch(char **words, size_t count) {
    if (asks_for_help(words[0]) || strcmp(words[0], "help") == 0) {
        print_overview(stdout);
        return JIT_OK;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("hipjit %s\n", jit_version());
        return JIT_OK;
    }
    suggestion s = {.typed = slice_of(words[0])};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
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
        print_overview(stderr);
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
