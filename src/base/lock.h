// The library's locks. They are process-wide so that fork() can wait for all of them: a child
// never inherits a held lock, an open database or a half-sent request.
#pragma once

// A thread that holds one may take only those after it.
typedef enum {
    LOCK_REMOTE,  // a run in the daemon, and the memory that is shared with it
    LOCK_LOAD,    // finding, compiling and loading code
    LOCK_STORE,   // an open SQLite connection
    LOCK_DEVICES, // opening a runtime, adding a device
    LOCK_KERNELS, // the tables of interned kernels
    LOCK_COUNT
} lock_name;

void lock_take(lock_name name);
void lock_drop(lock_name name);
