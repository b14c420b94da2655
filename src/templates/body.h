// A lowered DAG as C statements.
#pragma once

#include "base/target.h"
#include "base/text.h"
#include "expr/lower.h"

// The type's name in generated source.
const char *source_type(jit_dtype type);

// Statements that read e->x0... and scalars[], and set e->y0.... The vendor functions that they
// call are declared in `declarations`, unless they are there already. If `widened`, they read an
// f16 input's value from e->x0_wide, and leave in e->y0_wide a result that only needs rounding to
// f16.
void body_write(text *out, text *declarations, const lowered *l, size_t output_count,
                backend_kind backend, bool widened);
// Whether a result is one of those.
bool body_widens_result(const node *n);

// Whether a lowered node is a call into the vendor's maths library.
bool body_calls_vendor(const node *n);
