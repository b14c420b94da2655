// Which compiler serves each back end, and how generated source is put to it.
#pragma once

#include "base/search.h"
#include "base/settings.h"
#include "base/source_needs.h"
#include "compiler/job.h"

// How hipRTC and NVRTC are searched for. The CPU's entry has only a title and advice.
extern const library_search toolchain_searches[BACKEND_COUNT];

// The compiler that a setting names, or NULL.
const char *toolchain_named(const settings *s, backend_kind backend);
// Fills an empty text with the compilers to try, as search_copies() does. It loads none.
void toolchain_candidates(const settings *s, backend_kind backend, bool all, text *lines);
// Appends the first of them, under which code is stored even if it gives way to another.
void toolchain_locate(const settings *s, backend_kind backend, text *compiler);

enum { MOST_OPTIONS = 16 };

typedef struct {
    const char *options[MOST_OPTIONS], *hints[MOST_OPTIONS];
} option_lists;

// Sets the options and hints of a job whose target is set and whose source is generated. The job
// then points into `lists`.
void toolchain_set_options(compile_job *job, source_needs needs, option_lists *lists);
// Appends every option and hint that it may set, each after a space.
void toolchain_list_options(backend_kind backend, text *out);
