// The device "daemon": memory is shared with the daemon, and kernels run in its executor.
#pragma once

#include "jit/kernel.h"
#include "plan/layout.h"

// Whether a device setting, which may be NULL, means the daemon.
bool remote_is_named(const char *device);
jit_status remote_init(jit_context *c);
// Accepts a context that has no remote.
void remote_free(jit_context *c);

jit_status remote_alloc(jit_context *c, size_t bytes, void **memory);
jit_status remote_release(jit_context *c, void *memory);
jit_status remote_copy(void *to, const void *from, size_t bytes);

// The daemon's target, or this CPU's while the daemon is lost. NULL on an error.
const char *remote_target(jit_context *c);
jit_status remote_prepare(const jit_kernel *k);

// The caller holds LOCK_REMOTE. If it succeeds without being `done`, the daemon was lost: the
// inputs are intact, nothing else will write to the outputs, and the caller must do the work.
jit_status remote_run(const jit_kernel *k, const layout *l, const jit_scalar *scalars, bool *done);
