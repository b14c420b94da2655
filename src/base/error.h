// The calling thread's last error, which jit_last_error() shows.
#pragma once

#include "base/common.h"
#include "hipjit.h"

// The arguments may include jit_last_error(), to put a cause in its context. errno is kept, so "%m"
// works.
PRINTF_LIKE(2) void error_set(jit_status status, const char *format, ...);

// Sets the error and gives its status. A macro, so that static analysis sees that this is a
// failure.
#define fail(status, ...) (error_set(status, __VA_ARGS__), (jit_status)(status))
#define fail_memory() fail(JIT_ERROR_SYSTEM, "out of memory")

// Returns from the enclosing function if the call fails.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        jit_status tried = (call);                                                                 \
        if (tried != JIT_OK)                                                                       \
            return tried;                                                                          \
    } while (0)
