// Memory to share with the daemon: a mapped file in memory, sealed so that its size cannot change
// under whoever else maps it.
#pragma once

#include "base/error.h"

// A zeroed one is empty.
typedef struct {
    char *data;
    size_t size;
    int file;
    bool is_withdrawn;
} region;

jit_status region_create(region *r, size_t size);
// The executor marks a file before it writes there, and then checks that its client has not hung
// up. So a client that hangs up and then finds no mark knows that nothing more will be written. The
// mark is a POSIX lock, which ends when the executor closes the file or dies.
jit_status region_mark_in_use(int file);
bool region_is_in_use(const region *r);
// Makes it this process's own memory, at the same address, and puts these bytes of it out of reach
// of whoever else has the file. Other threads may go on using it meanwhile.
jit_status region_withdraw(region *r, size_t first, size_t end);
void region_free(region *r);
