#pragma once

#include "base/text.h"

// Appends the file, which may be a pipe. More than `limit` bytes is an error.
jit_status file_read(const char *path, size_t limit, text *contents);
// Writes a new file beside `path` and renames it, so that a failure leaves the old one whole. What
// is not a regular file with a name, such as a pipe behind /dev/stdout, is written in place.
jit_status file_replace(const char *path, const slice *pieces, size_t count);
// The same, and the new file is on the disk before the old one goes.
jit_status file_replace_durably(const char *path, slice contents);
// Fails if file_replace() plainly would, for want of a folder or of permission.
jit_status file_check_replaceable(const char *path);
bool file_write_all(int file, slice bytes);

// Creates the folder and its parents, private to this user.
jit_status folder_create(const char *path);
// Removes the folder and all it holds, without following links.
void folder_remove(const char *path);
// Appends the path so that it means the same after a change of working folder.
void path_add_absolute(text *out, slice path);
bool paths_are_one_file(const char *a, const char *b);
// Fails unless the path belongs to this user or root, and nobody else may write to it.
jit_status path_check_trusted(const char *path);
