#include "expr/ops.h"
#include "cli/command.h"

#include <stdio.h>
#include <string.h>

enum { SPELLING_COLUMN = 34 };

typedef struct {
    char call[64], others[64]; // such as "elu(x, a=1)", and the op's other names
} spelling;

static spelling spelling_of(op_id op) {
    spelling s = {0};
    const op_signature *signature = op_signature_of(op);
    slice name = signature->name;
    char parameters[48] = "";
    for (size_t i = 0, size = 0; i < signature->arity; i++) {
        const op_parameter *p = &signature->parameters[i];
        size += (size_t)snprintf(parameters + size, sizeof parameters - size, "%s%.*s%s%.*s",
                                 i ? ", " : "", SLICE_ARGS(p->name), p->fallback.size ? "=" : "",
                                 SLICE_ARGS(p->fallback));
    }
    const char *format = !ops[op].parameters    ? "%.*s%s"
                         : !op_is_sign(op)      ? "%.*s(%s)"
                         : signature->arity > 1 ? "a %.*s b"
                                                : "%.*sa";
    snprintf(s.call, sizeof s.call, format, SLICE_ARGS(name), parameters);
    snprintf(s.others, sizeof s.others, "%s",
             ops[op].names + name.size + !!ops[op].names[name.size]);
    return s;
}

static void print_plain(op_id op) {
    spelling s = spelling_of(op);
    printf("  %-*s %s%s%s\n", SPELLING_COLUMN, s.call, ops[op].help, s.others[0] ? "; also " : "",
           s.others);
}

// A bar would end the cell, and a star would start emphasis outside code.
static void print_cell(const char *content, bool code) {
    fputs(code && content[0] ? " `" : " ", stdout);
    for (const char *at = content; *at; at++)
        printf(*at == '|' || (!code && strchr("*_", *at)) ? "\\%c" : "%c", *at);
    fputs(code && content[0] ? "` |" : " |", stdout);
}

static const char *gradient_of(op_id op) {
    const op_info *info = &ops[op];
    if (!info->parameters || info->domain == TAKES_INTEGERS || info->result)
        return "";
    if (info->from_output)
        return "yes; also from the output";
    if (op == OP_SUM || info->role == ROLE_CUT || info->role == ROLE_JOIN)
        return "yes"; // these are linear, so the graph itself is transposed
    if (op == OP_DETACH)
        return "none";
    return info->derivative || info->forms[FOR_ANY].kind == FORM_DEFINITION ? "yes" : "none";
}

static void print_row(op_id op) {
    static const char *const domains[] = {
        [TAKES_REALS] = "floats", [TAKES_NUMBERS] = "any", [TAKES_INTEGERS] = "integers"};
    spelling s = spelling_of(op);
    putchar('|');
    print_cell(s.call, true);
    print_cell(s.others, true);
    print_cell(ops[op].help, false);
    if (ops[op].parameters) {
        print_cell(domains[ops[op].domain], false);
        print_cell(gradient_of(op), false);
    }
    putchar('\n');
}

static void print_heading(const op_family *family) {
    printf("\n## %s\n\n", family->title);
    puts(ops[family->first].parameters
             ? "| Op | Also | Meaning | Computes in | Gradient |\n|---|---|---|---|---|"
             : "| Name | Also | Value |\n|---|---|---|");
}

static jit_status list_ops(const arguments *args) {
    bool markdown = arguments_get(args, "--markdown") != NULL;
    if (markdown)
        puts("# Ops\n\n"
             "`hipjit ops --markdown` writes this page from the catalogue in "
             "`src/expr/catalogue/`.\n"
             "With C's `f` suffix, or spelt `fabs`, an op on any numbers computes in floats.\n"
             "Every function takes that suffix. An op that computes in floats converts\n"
             "integer operands first. [language.md](language.md) has the rules for types and\n"
             "gradients, and [accuracy.md](accuracy.md) the errors.");
    for (const op_family *family = op_families; family->title; family++) {
        if (markdown)
            print_heading(family);
        else
            printf("%s%s\n", family == op_families ? "" : "\n", family->title);
        for (op_id op = family->first; op < family[1].first; op++)
            if (op_is_listed(op))
                (markdown ? print_row : print_plain)(op);
    }
    return JIT_OK;
}

const command ops_command = {
    .name = "ops",
    .operands = "",
    .summary = "List the operators, functions and constants of the language",
    .options =
        (const command_option[]){
            {"--markdown", NULL, "as the reference page, docs/ops.md"},
            {0},
        },
    .run = list_ops,
};
