// Which conversions are made a vector at a time, by a prelude's narrow_TYPE and widen_TYPE.
#pragma once

#include "base/target.h"
#include "expr/graph.h"

// Whether a vector of `length` values of this type is widened to f32 at once.
bool packing_widens(const target *t, jit_dtype type, unsigned length);
// If a vector of `length` of this lowered node's values can be narrowed at once, the f32 node that
// they come from, and otherwise NULL. For an integer that is the value before it was rounded.
node *packing_source(const target *t, const node *n, unsigned length);
