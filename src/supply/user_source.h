// A user's own HIP source as one string of bytes: its key in storage, and the `text` of its
// code_request. Packs hold these bytes, so their layout is permanent.
#pragma once

#include "base/arena.h"
#include "base/text.h"

enum { MAX_SOURCE_BYTES = 4 << 20, MAX_SOURCE_OPTIONS = 256, MAX_SOURCE_HEADERS = 1024 };

// Appends the bytes, without checking what the source says. Line endings, byte order marks and the
// order of the headers make no difference to them.
jit_status user_source_write(const jit_source_code *code, text *bytes);
// Fails unless the bytes are well formed and the source depends on nothing outside them. The result
// points into the bytes and the arena.
jit_status user_source_read(slice bytes, arena *a, jit_source_code *code);
// The entry's name, for messages. The bytes may be anything.
const char *user_source_entry(slice bytes);
