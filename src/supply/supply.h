// Where code comes from when it is not in memory: storage, the daemon or a compiler. It needs no
// device, and any number of threads may use one supply.
#pragma once

#include "base/claim.h"
#include "cache/cache.h"
#include "client/client.h"
#include "compiler/pool.h"
#include "plan/variants.h"

typedef enum {
    REQUEST_KERNEL,
    // Its text is laid out as user_source.h says, but may be any bytes, since it is checked before
    // it is compiled. It has no type, variant or program.
    REQUEST_SOURCE,
} request_kind;

// One variant of one kernel, or a user's source, for one target. It borrows what it points to.
typedef struct {
    request_kind kind;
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
    bool is_daemons_own; // so the daemon is not asked
    worker_pool workers;
    _Atomic uint64_t counters[COUNTER_COUNT];
} supply;

jit_status supply_init(supply *s, const settings *settings, arena *a);
// Accepts a zeroed one.
void supply_free(supply *s);

// Waits while another thread fetches the same code, which that thread will load or store.
jit_status supply_claim(const supply *s, const code_request *request, claim *c);

// Appends the pack's module for the request, or fails with the reason. Code of another format,
// contract or results' version does not serve. `code` may be NULL.
jit_status supply_find_in_pack(const char *pack, const code_request *request, text *code);
// Appends a stored module that holds the kernel, and says where it was. A pack's has no stamp.
bool supply_find(const supply *s, const code_request *request, compiled *found,
                 jit_counter *found_in);
// Compiles requests for one target into one module, stores it, and appends it to `code`. A user's
// source must be the only request. With a NULL worker, one of the pool's is used.
jit_status supply_compile(supply *s, worker *w, const code_request *requests, size_t count,
                          text *code);
// The same, into an empty result that gets the compiler's stamp too.
jit_status supply_compile_stamped(const supply *s, worker *w, const code_request *requests,
                                  size_t count, compiled *result);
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
