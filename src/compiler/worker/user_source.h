// What compiling a user's source adds to compiling our own.
#pragma once

#include "compiler/job.h"

typedef jit_status rtc_compile(const compile_job *job, arena *a, text *code);

// `library` is the compiler's. The headers of its installation that were read go into the stamp.
jit_status compile_user_source(const compile_job *job, rtc_compile *compile, const char *library,
                               arena *a, compiled *result);
