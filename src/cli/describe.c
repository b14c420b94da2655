#include "cli/describe.h"

#include "base/settings.h"
#include "expr/types.h"
#include "plan/variants.h"

#include <string.h>

void describe_overview(const command *const *commands, FILE *out) {
    fputs("usage: hipjit COMMAND [OPTION]...\n\nTurns one line of maths into a GPU kernel.\n\n",
          out);
    for (; *commands; commands++)
        fprintf(out, "  %-9s %s\n", (*commands)->name, (*commands)->summary);
    fputs("\n`hipjit COMMAND --help` lists a command's options. `hipjit --version`, `--man` and\n"
          "`--completion` print the version, the man page and bash's completion.\n",
          out);
}

void describe_command(const command *c) {
    printf("usage: hipjit %s %s%s%s\n\n%s\n", c->name, c->operands, *c->operands ? " " : "",
           c->options ? "[OPTION]..." : "", c->summary);
    EACH_OPTION (option, c)
        printf("%s  %s %-*s  %s\n", option == c->options ? "\n" : "", option->name,
               21 - (int)strlen(option->name), option->value ? option->value : "", option->help);
}

// A line of plain text, kept from being read as roff.
static void print_roff(const char *before, const char *plain) {
    printf("%s\\&", before);
    for (; *plain; plain++)
        printf(*plain == '-' ? "\\-" : *plain == '\\' ? "\\e" : "%c", *plain);
    putchar('\n');
}

void describe_as_man_page(const command *const *commands) {
    printf(".TH HIPJIT 1 \"\" \"hipjit %s\"\n.SH NAME\nhipjit \\- turn one line of maths into a "
           "GPU kernel\n"
           ".SH SYNOPSIS\n.B hipjit\n.I COMMAND\n[\\fIOPTION\\fR]...\n.SH DESCRIPTION\n",
           jit_version());
    print_roff(
        "",
        "KERNEL is an expression of x, such as 'x/(1+expf(-x))', or a definition, such as "
        "'rms(x, w per column; eps) { rms_norm(x, eps)*w }'. Results go to stdout and messages to "
        "stderr.");
    puts(".SH COMMANDS");
    for (; *commands; commands++) {
        printf(".SS %s ", (*commands)->name);
        print_roff("", (*commands)->operands);
        print_roff("", (*commands)->summary);
        EACH_OPTION (option, *commands) {
            char usage[64];
            snprintf(usage, sizeof usage, "%s %s", option->name,
                     option->value ? option->value : "");
            print_roff(".TP\n.B ", usage);
            print_roff("", option->help);
        }
    }
    puts(".SH ENVIRONMENT");
#define PRINT_SETTING(field, variable, meaning) print_roff(".TP\n.B " variable "\n", meaning);
    SETTINGS(PRINT_SETTING)
    puts(".SH EXIT STATUS\n0 when done, 1 on failure, 2 for bad usage or bad kernel text.\n"
         ".SH SEE ALSO\nThe manual, in share/doc/hipjit.");
}

void describe_as_completion(const command *const *commands) {
    puts("# bash completion for hipjit\n_hipjit() {\n    local words=\n    case "
         "$COMP_CWORD,${COMP_WORDS[1]},$3 in");
    fputs("    1,*) words='", stdout);
    for (const command *const *c = commands; *c; c++)
        printf("%s ", (*c)->name);
    fputs("--help --version' ;;\n    *,--dtype) words='", stdout);
    for (jit_dtype type = JIT_F16; type_is_valid(type); type++)
        printf("%s ", types[type].name);
    fputs("' ;;\n    *,--variant) words='", stdout);
    for (variant_id variant = 0; variant < VARIANT_COUNT; variant++)
        printf("%s ", variant_name(variant));
    puts("' ;;");
    for (; *commands; commands++) {
        // Operands that are a choice of words, such as list|clear, complete too.
        const command *c = *commands;
        printf("    *,%s,*) words=", c->name);
        for (slice rest = slice_of(strchr(c->operands, '|') ? c->operands : ""), word;
             slice_next(&rest, '|', &word);)
            printf("'%.*s '", SLICE_ARGS(word));
        fputs("; [[ $2 == -* ]] && words='", stdout);
        EACH_OPTION (option, c)
            printf("%s ", option->name);
        puts("--help' ;;");
    }
    puts("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
         "complete -o default -F _hipjit hipjit");
}
