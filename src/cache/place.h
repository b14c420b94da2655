// Where a cache is, and what is remembered of it between uses.
#pragma once

#include "base/settings.h"

typedef struct {
    const settings *settings;
    const char *folder, *file; // NULL if there is no place for a cache
    double *blocked_at;        // when a wait for another process last ran out; under LOCK_STORE
} cache;
