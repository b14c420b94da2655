// Where code comes from when it is not in memory: storage, the daemon or a compiler. It needs no
// device, and any number of threads may use one supply.
#pragma once

#include "base/claim.h"
#include "cache/cache.h"
#include "client/client.h"
#include "compiler/pool.h"
#include "plan/variants.h"

// One variant of one kernel for one target. It borrows everything that it points to.
// With a NULL program it is a user's source instead: see user_source.h. Its text may then be any
// bytes, since it is checked before it is compiled, and the type and variant mean nothing.
typedef struct {
    slice text;      // as the user wrote it
    jit_dtype dtype; // JIT_NO_DTYPE unless the text is a bare expression
    variant_id variant;
    const program *program; // the text, parsed
    const target *target;
} code_request;

enum { COUNTER_COUNT = JIT_COMPILES + 1 };

typedef struct {
    const settings *settings;
    const char **packs;
    size_t pack_count;
    cache cache;
    client daemon;
    worker_pool workers;
    _Atomic uint64_t counters[COUNTER_COUNT];
} supply;

jit_status supply_init(supply *s, const settings *settings, arena *a);
// Accepts a zeroed one.
void supply_free(supply *s);

// Waits while another thread fetches the same code, which that thread will load or store.
jit_status supply_claim(const supply *s, const code_request *request, claim *c);

// Appends a stored module that holds the kernel, and says where it was.
bool supply_find(const supply *s, const code_request *request, text *code, jit_counter *found_in);
// Compiles requests for one target into one module, stores it, and appends it to `code`. A user's
// source must be the only request. With a NULL worker, one of the pool's is used.
jit_status supply_compile(supply *s, worker *w, const code_request *requests, size_t count,
                          text *code);
// Appends the module that supply_compile() would make of these requests, if the cache has it.
bool supply_find_module(const supply *s, const code_request *requests, size_t count, text *code);
// The error for a request that nothing stored serves, when compiling is forbidden.
jit_status supply_refuse(const supply *s, const code_request *request);
// Appends why each pack does not serve the request, each on a new line.
void supply_explain_packs(const supply *s, const code_request *request, text *reasons);

// The request's key in a pack.
cache_key request_key_of(const code_request *request);

// Such as "f16 'x*x' (dense, gfx942)", for messages.
typedef struct {
    char text[320];
} request_title;

request_title request_title_of(const code_request *request);
