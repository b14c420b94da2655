// A definition's signature: its parameters, their types and levels, and its outputs.
#pragma once

#include "expr/draft.h"

// What the text says of an output beside its type, which is JIT_NO_DTYPE if it is left out.
typedef struct {
    const char *place;
    bool has_level;
    token slot; // of "T[slot]"; otherwise TOKEN_END
} output_head;

// Reads up to the '{'. With no "->", the draft is left without outputs.
void head_read(parser *p, draft *k, output_head outputs[JIT_MAX_TENSORS]);
// Adds an output of this type. `several` says whether it is one of a tuple.
void head_add_output(draft *k, jit_dtype type, bool several);
