// A kernel with levels, in the terms that its code works in. Halves and pairs are pushed down to
// the operands, so that every value has the short row, and is read from a view or stored to one.
// Tables become addresses, 4-bit types bytes, and random numbers the generator's blocks.
#pragma once

#include "expr/draft.h"

// Does nothing to a kernel that is elementwise. Otherwise the results become OP_STORE nodes.
void views_settle(draft *k);
