// A whole kernel's text, to a draft's signature and results.
#pragma once

#include "expr/draft.h"

// Reads the draft's `forward` text. A second reading replaces the first.
void read_kernel(draft *k);
// Gives a bare expression the scalars that its last reading named.
void read_bare_scalars(draft *k);

// Whether the text is meant as a definition, sound or not.
bool read_is_definition(workspace *w, const char *source);
