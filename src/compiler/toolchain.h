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

enum { MOST_OPTIONS = 12 };

typedef struct {
    const char *options[MOST_OPTIONS], *hints[MOST_OPTIONS];
} option_lists;

// Sets the options and hints of a job whose target is set and whose source is generated. The job
// then points into `lists`.
void toolchain_set_options(compile_job *job, source_needs needs, option_lists *lists);
// Appends every option and hint that it may set, each after a space.
void toolchain_list_options(backend_kind backend, text *out);
