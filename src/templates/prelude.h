// The definitions that every kernel for a back end may use.
#pragma once

#include "base/target.h"
#include "base/text.h"

// `declarations` are those of the vendor functions that the kernels call.
void prelude_write(text *out, const target *t, slice declarations);
