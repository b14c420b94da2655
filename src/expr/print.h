// The canonical form of a kernel.
#pragma once

#include "expr/draft.h"

// Sets the draft's `canonical`. `order` is that of its results.
void print_canonical(draft *k, const node_order *order);
