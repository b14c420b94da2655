// What code is compiled for.
#pragma once

#include "base/error.h"
#include "base/families.h"

// "hip", "cuda" and "cpu".
extern const char *const backend_names[BACKEND_COUNT];

typedef struct {
    backend_kind backend;
    char name[48]; // the full ID, such as "gfx942:sramecc+:xnack-", "sm_90" or "x86-64-v3"
    const target_family *family;
} target;

// Checks the form alone: only a compiler can say which targets it knows. "cpu" means this host's.
jit_status target_parse(slice name, target *t);
