// The canonical form of a kernel.
#pragma once

#include "expr/draft.h"

// `order` is that of the draft's results. The text is in the draft's arena.
const char *print_canonical(draft *k, const node_order *order);
