// Compiling with the first compiler that can: one that does not load, or does not know the target,
// gives way to the next that the search finds.
#pragma once

#include "base/settings.h"
#include "compiler/worker.h"

// The job's `compiler` is chosen here. The result's stamp starts with the compiler that made the
// code, and goes on with those that gave way, so that the code is a miss once any of them changes.
// `account` may be NULL; it gets why that compiler was chosen, and why each before it was not.
jit_status choice_compile(const settings *s, worker *w, const compile_job *job, compiled *result,
                          text *account);
