// A subcommand is a file in commands/ that defines `const command <file's name>_command`.
#pragma once

#include "base/error.h"

typedef struct {
    const char *name;  // such as "--dtype" or "-o"
    const char *value; // what the help calls its value; NULL if it takes none
    const char *help;
    bool repeats;
} command_option;

typedef struct {
    const command_option *option; // NULL for an operand
    const char *value;
} argument;

typedef struct {
    const argument *items;
    size_t count;
} arguments;

typedef struct {
    const char *name, *operands, *summary;
    size_t least_operands, most_operands;
    const command_option *options; // ends with a NULL name
    // The caller prints the last error. JIT_ERROR_ARGUMENT and JIT_ERROR_KERNEL exit with 2.
    jit_status (*run)(const arguments *args);
} command;

#define EACH_OPTION(option, c)                                                                     \
    for (const command_option *option = (c)->options; option && option->name; option++)

// `items` needs room for `count`. Only the command's own options are options, so that a kernel such
// as -x*x is an operand.
jit_status arguments_parse(const command *c, char **words, size_t count, argument *items,
                           arguments *args);

// The value of an option's nth use, or with a NULL name the nth operand. It is "" for an option
// that takes no value, and NULL if there is none.
const char *arguments_nth(const arguments *args, const char *name, size_t n);
size_t arguments_count(const arguments *args, const char *name);
// An option's whole number, from 1 to `most`. The value is left as it is if the option is absent.
jit_status arguments_read_count(const arguments *args, const char *name, unsigned most,
                                unsigned *value);

static inline const char *arguments_get(const arguments *args, const char *name) {
    return arguments_nth(args, name, 0);
}
