// A manifest, put in the fetcher's queue.
#pragma once

#include "server/fetcher.h"
#include "server/runner.h"

// `targets` is comma-separated, or NULL for that of the executor's device. A bad line or target is
// an error; a compile that fails later is only reported.
jit_status prewarm_queue(fetcher *f, runner *r, const char *path, const char *targets);
