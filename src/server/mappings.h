// Clients' memory, mapped in the executor. Touching a new mapping's pages takes longer than most
// kernels do, so mappings are kept for a while, and recognised when their file is sent again.
#pragma once

#include "client/wire.h"

enum { MAX_MAPPINGS = 256 };

typedef struct {
    dev_t device;
    ino_t inode;
    char *data; // NULL in a free slot
    size_t size;
    double used;
} mapping;

// A zeroed one is empty.
typedef struct {
    mapping slots[MAX_MAPPINGS];
} mappings;

// Checks and maps each file. What `mapped` gets is valid until the next call of either function.
jit_status mappings_get(mappings *m, const message_files *files, mapping *mapped);
// Unmaps what has not been used lately: a mapping keeps memory that its client may have freed.
void mappings_expire(mappings *m);
// Where a request's tensor is in the memory that came with it. Fails if it reaches outside that.
jit_status mappings_locate(const wire_tensor *t, unsigned number, const mapping *memory,
                           unsigned memory_count, jit_tensor *located);
