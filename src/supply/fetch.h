// The look-up chain: packs, the cache, the daemon, then a compile. The daemon follows it too.
#pragma once

#include "supply/supply.h"

// Such as "cache hit", for messages.
extern const char *const fetch_outcomes[COUNTER_COUNT];

// The chain up to the compile, for a caller that arranges its own. It fills an empty `found` and
// says where from, or gives JIT_COMPILES as the source. Where compiling is forbidden, a miss is an
// error.
jit_status fetch_existing(supply *s, const code_request *request, compiled *found,
                          jit_counter *source);
// The whole chain. It appends a module that holds the kernel. No lock may be held.
jit_status fetch_code(supply *s, const code_request *request, text *code);

// The request as a FETCH that any daemon may compile.
wire_request fetch_message(const code_request *request);

// A daemon serves only the clients that agree with it on these two.
// What decides the generated source.
typedef struct {
    char text[96];
} build_name;

build_name fetch_build(void);
// Appends the compiler that these settings lead to, with links resolved.
void fetch_compiler(const settings *s, backend_kind backend, text *compiler);
