// Text from Python, NumPy, PyTorch or C++. What has one meaning is accepted, and an error for the
// rest gives this language's spelling. None of its words is reserved.
#pragma once

#include "expr/parser.h"

// A value, and whether it is a comparison with no brackets around it.
typedef struct {
    node *value;
    bool compares;
} term;

// Fails if C and Python would apply this operator differently.
void foreign_check_operator(parser *p, token sign, op_id op, term a, term b);
// After a value: fails if what follows is Python's floor division, and not a comment.
void foreign_check_comment(parser *p);
// Fails if a statement starts as a C declaration does, or as a Python function.
void foreign_check_statement(parser *p);
// After the first word of a name such as np.exp: takes the rest, and gives the last word.
token foreign_take_qualified(parser *p, token first);
// Fails if the name, which is unknown here, is known elsewhere.
void foreign_check_unknown(parser *p, token name);
