// HIPJIT_RECORD: adds kernels to a manifest that any number of processes may be adding to.
#pragma once

#include "base/map.h"
#include "base/settings.h"

#include <sys/types.h>

// All but the path is under LOCK_STORE.
typedef struct {
    const char *path; // NULL when nothing is recorded
    ino_t inode;
    off_t read; // how much of that file is in `lines`
    map lines;
    arena memory;
} recorder;

// Touches no file. The path is put in the arena.
jit_status recorder_init(recorder *r, const settings *s, arena *a);
void recorder_free(recorder *r);

// Failing to record is an error: a manifest with a gap would show only in production.
jit_status record_kernel(recorder *r, slice kernel, jit_dtype dtype);
jit_status record_source(recorder *r, const jit_source_code *code);
