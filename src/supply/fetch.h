// The look-up chain: storage, then the daemon, then a compile.
#pragma once

#include "supply/supply.h"

// Such as "cache hit", for messages.
extern const char *const fetch_outcomes[COUNTER_COUNT];

// Appends a module that holds the kernel. The caller holds no lock.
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
