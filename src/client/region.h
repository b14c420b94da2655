// Memory to share with the daemon: a mapped file in memory, sealed so that its size cannot change
// under whoever else maps it.
#pragma once

#include "base/error.h"

// A zeroed one is empty.
typedef struct {
    char *data;
    size_t size;
    int file;
} region;

jit_status region_create(region *r, size_t size);
// Moves the contents to a new file at the same address, out of reach of any other process.
jit_status region_withdraw(region *r);
void region_free(region *r);
