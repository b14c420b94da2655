// A run of lowered nodes as C statements.
#pragma once

#include "templates/module.h"
#include "templates/statement.h"

typedef struct {
    node *const *nodes; // operands first; any other operand's variable is already defined
    size_t count;
    node *const *results; // whose variables are used after the statements
    size_t result_count;
} body;

// Appends the statements, each after `indent`. Those of a very long body go to functions of their
// own, which are added to the module.
void body_write(module_writer *m, const statement_writer *w, body b, const char *indent, text *out);
