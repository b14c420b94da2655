// Long waits, as for a compile, and how the host program ends one.
#pragma once

#include "base/error.h"
#include "base/lock.h"

// Sets a check for the whole process, or with NULL removes it. A thread that waits for a compile
// (its own, another thread's or the daemon's) calls it about every 50 ms, holding none of the
// library's locks. When it gives true, that thread's call fails with JIT_ERROR_SYSTEM, and a later
// call starts afresh.
void wait_set_interrupt_check(bool (*should_stop)(void));

// Waits until the descriptor may be ready. On failure errno is ETIMEDOUT at the deadline, ECANCELED
// after an interrupt, or the system's own.
bool wait_for_descriptor(int descriptor, short event, double deadline);
// Waits for lock_wake(), or for a moment. The caller holds this lock alone, and still does after.
jit_status wait_for_change(lock_name name);
// Calls the check, and fails if that says to stop.
jit_status wait_check(void);

// Sets the error of an interrupted wait.
jit_status fail_interrupted(void);
// Whether that is this thread's last error. It must reach the caller: no fallback applies to it.
bool was_interrupted(void);
