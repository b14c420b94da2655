// Which of a kernel's reductions along a row its backward kernel may be given, and not run again.
#pragma once

#include "expr/draft.h"

typedef struct {
    node *nodes[JIT_MAX_TENSORS];
    size_t count;
} saved_list;

// The first `most` that can be saved without changing a bit of what they are compared with.
saved_list saved_candidates(draft *k, size_t most);

// How many reductions along a row the results need in a chain, each waiting for the one before.
unsigned saved_longest_chain(draft *k);
// Those of the list that the results read, where it stands among the inputs from `first` on.
saved_list saved_in_use(draft *k, const saved_list *list, size_t first);
