// The device "daemon": memory is shared with the daemon, and kernels run in its executor. Any
// number of threads may use one.
#pragma once

#include "base/settings.h"
#include "client/client.h"
#include "client/shared_memory.h"
#include "plan/layout.h"

typedef struct remote remote;

// The daemon is sent the text, and parses it for itself.
typedef struct {
    slice text;
    jit_dtype dtype;
    const program *program;
} remote_kernel;

// Whether a device setting, which may be NULL, means the daemon.
bool remote_is_named(const char *device);
// It lives in the arena, and borrows the client and the settings. Only a daemon of this build is
// used. NULL when there is no memory.
remote *remote_create(client *daemon, const settings *s, const char *build, arena *a);
// Accepts NULL.
void remote_free(remote *r);

shared_memory *remote_memory(remote *r);

// The daemon's target, or this CPU's while the daemon is lost. NULL on an error.
const char *remote_target(remote *r);
jit_status remote_prepare(remote *r, remote_kernel k);

// If it succeeds without being `done`, the daemon was lost: the inputs are intact, nothing else
// will write to the outputs, and the caller must do the work.
jit_status remote_run(remote *r, remote_kernel k, const layout *l, const jit_scalar *scalars,
                      bool *done);
