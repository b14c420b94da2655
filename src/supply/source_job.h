// How a user's source is put to the compiler.
#pragma once

#include "compiler/job.h"

// Fails, with the cause, unless this target runs users' source.
jit_status source_job_check_target(const target *t);
// Fills in a job whose target is set, from what user_source_write() made. The job points into the
// bytes and the arena.
jit_status source_job_describe(slice bytes, arena *a, compile_job *job);
// Appends what, beside those bytes, decides the code.
void source_job_recipe(backend_kind backend, text *recipe);
