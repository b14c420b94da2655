// The look-up chain: storage, then a compile.
#pragma once

#include "jit/context.h"

// Such as "cache hit", for messages.
extern const char *const fetch_outcomes[COUNTER_COUNT];

// Appends a module that holds the kernel. The caller holds LOCK_LOAD.
jit_status fetch_code(jit_context *c, const code_request *request, text *code);
