// The syntax of one line of a manifest, read and written.
#pragma once

#include "base/text.h"
#include "expr/program.h"

typedef struct {
    const char *name; // the manifest's
    jit_status (*read_file)(const char *manifest_name, const char *path, text *contents);
    unsigned number;
    slice whole, rest;
} line_reader;

// A bad line is JIT_ERROR_KERNEL, with its position.

text_origin line_position(const line_reader *r);
// Whether only blanks and a comment are left.
bool line_is_over(line_reader *r);
// Marks the types that the line starts with or, for a definition, JIT_NO_DTYPE. What is left is the
// kernel's text.
jit_status line_take_types(line_reader *r, bool listed[TYPE_COUNT]);
// Takes the word that starts a line of a user's source.
bool line_accept_source(line_reader *r);
// Takes the rest of such a line, and appends what user_source_write() makes of it.
jit_status line_take_source(line_reader *r, text *bytes);

// These append a line without its ending. The kernel's text must be one that parses.
void line_write_kernel(text *line, const char *kernel, jit_dtype dtype);
void line_write_source(text *line, const jit_source_code *code);
