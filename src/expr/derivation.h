// The words before a kernel's text that ask for a derived kernel, such as "backward[x, w]".
#pragma once

#include "expr/draft.h"

// Takes the words, and finds where the kernel's own text starts.
void derivations_read(draft *k);
// Derives the kernel, the last word first, and puts the words before its canonical text.
void derivations_apply(draft *k);
