// The words before a kernel's text that ask for a derived kernel, such as "backward[x, w]".
#pragma once

#include "expr/draft.h"
#include "expr/parse.h"

typedef struct derivation derivation;

// Takes the words. Gives the last, which is the first to apply, or NULL.
const derivation *derivations_parse(parser *p);
// Derives the kernel, and puts the words before its canonical text.
void derivations_apply(draft *k, const derivation *last);
