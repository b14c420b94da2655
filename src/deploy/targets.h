// The targets of one prewarming, each once.
#pragma once

#include "base/target.h"

enum { MAX_TARGETS = 64 };

// Bit i stands for target i of a list.
typedef uint64_t target_set;

// A zeroed one is empty.
typedef struct {
    target items[MAX_TARGETS];
    size_t count;
} target_list;

// Adds the target, unless the list has it, and gives its bit. `added` may be NULL.
jit_status targets_add(target_list *list, slice name, target_set *added);
// The names have commas or semicolons between them. It fails if there is none.
jit_status targets_add_all(target_list *list, slice names);
