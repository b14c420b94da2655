// The limit on a file's size that `ulimit -f` sets. A write past it raises SIGXFSZ, which would end
// the host program.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t bytes; // UINT64_MAX if there is no limit
    bool holds_signal;
} size_limit;

// Between these two, such a write by this thread only fails, with EFBIG. Both keep errno.
size_limit size_limit_enter(void);
void size_limit_leave(size_limit limit);
