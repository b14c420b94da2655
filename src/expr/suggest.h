// "Did you mean": the nearest of some names to a mistyped one.
#pragma once

#include "base/common.h"

typedef struct {
    slice typed;
    slice nearest; // empty until a name comes near enough
    size_t distance;
} suggestion;

void suggestion_consider(suggestion *s, slice name);
// Every name of the listed functions, or else of the constants.
void suggestion_consider_ops(suggestion *s, bool functions);
