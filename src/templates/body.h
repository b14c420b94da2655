// A lowered DAG as C statements.
#pragma once

#include "base/target.h"
#include "base/text.h"
#include "expr/lower.h"

// The type's name in generated source.
const char *source_type(jit_dtype type);

// Statements that read e->x0... and scalars[], and set e->y0.... The vendor functions that they
// call are declared in `declarations`, unless they are there already.
void body_write(text *out, text *declarations, const lowered *l, size_t output_count,
                backend_kind backend);

// Whether a lowered node is a call into the vendor's maths library.
bool body_calls_vendor(const node *n);
