// What every pass over a kernel shares: its memory, and one way out on an error.
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <setjmp.h>

// Where a kernel's text starts, for messages. Lines and columns count from 1.
typedef struct {
    const char *name;
    unsigned line, column;
} text_origin;

typedef struct {
    arena memory;
    jmp_buf escape;     // set by each entry point of src/expr; the error is set before the jump
    text_origin origin; // its name is NULL for text that stands alone
    const char *source; // the text that errors quote, if any
    const char *caret;  // the place in it that is being worked on
} workspace;

// Zeroed. Leaves through `escape` when there is no memory.
void *workspace_alloc(workspace *w, size_t count, size_t size);
char *workspace_copy(workspace *w, slice s);
_Noreturn void workspace_out_of_memory(workspace *w);
// Reports bad kernel text, with its line and a caret, and leaves through `escape`.
_Noreturn PRINTF_LIKE(2) void workspace_fail(workspace *w, const char *format, ...);
