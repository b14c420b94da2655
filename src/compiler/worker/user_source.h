// What compiling a user's source adds to compiling our own.
#pragma once

#include "compiler/job.h"

typedef jit_status rtc_compile(const compile_job *job, arena *a, text *code);

jit_status compile_user_source(const compile_job *job, rtc_compile *compile, arena *a, text *code);
