// The library's locks. They are process-wide so that fork() can wait for all of them: a child never
// inherits a held lock or an open database. None is held while a compiler or the daemon works.
#pragma once

// A thread that holds one may take only those after it.
typedef enum {
    LOCK_REMOTE,  // the memory that is shared with the daemon
    LOCK_LOAD,    // the tables of loaded code
    LOCK_STORE,   // an open SQLite connection
    LOCK_DEVICES, // opening a runtime, adding a device
    LOCK_KERNELS, // the tables of interned kernels
    LOCK_CLAIMS,  // the list of claims
    LOCK_WORKERS, // the pools of workers
    LOCK_SPAWN,   // a new child's end of its socket
    LOCK_SEARCH,  // the search for vendors' libraries
    LOCK_COUNT
} lock_name;

void lock_take(lock_name name);
void lock_drop(lock_name name);

// Drops the lock until lock_wake() is called or the time has passed, and then takes it again.
void lock_sleep(lock_name name, double seconds);
void lock_wake(lock_name name);

// Greater in a forked child than in its parent. State that records work in progress keeps this with
// it, since the threads that would finish the work are not in the child. The caller holds a lock.
unsigned lock_generation(void);
