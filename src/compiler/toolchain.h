// Which compiler serves each back end, and how generated source is put to it.
#pragma once

#include "base/library.h"
#include "base/settings.h"
#include "base/source_needs.h"
#include "compiler/job.h"

// How hipRTC and NVRTC are searched for. The CPU's entry has only a title and advice.
extern const library_search toolchain_searches[BACKEND_COUNT];

// Appends what a job's `compiler` should be. It only examines files, and loads no compiler.
void toolchain_locate(const settings *s, backend_kind backend, text *compiler);
// Appends everywhere that it looks, a line each.
void toolchain_places(const settings *s, backend_kind backend, text *places);

// Sets the options and hints of a job whose target is set and whose source is generated.
void toolchain_set_options(compile_job *job, source_needs needs);
// The needs with which it sets every option that it ever does.
static const source_needs needs_for_all_options = {.paired_maths = true};
