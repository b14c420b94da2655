#pragma once

#include "client/remote.h"
#include "deploy/record.h"
#include "device/detect.h"
#include "supply/module.h"

#include <stdatomic.h>

struct jit_context {
    arena fixed; // holds what is set at creation
    settings settings;
    supply supply;
    recorder recorder;
    remote *remote; // NULL unless the device is "daemon"

    device_choice device; // valid once `has_device` is set: compiling alone needs none
    atomic_bool has_device;

    // Under LOCK_KERNELS
    arena interned;
    map kernels_by_text, kernels_by_meaning;
    jit_kernel *kernels;

    // Under LOCK_LOAD
    arena loaded;
    module_table modules;
};

// Frees what creation made. The context may be NULL or half built, and holds no kernels.
void context_free(jit_context *c);
// Replaces NULL with the default context.
jit_status context_resolve(jit_context **context);
// Makes the context's device current. The visit must be ended with device_leave(). It fails
// for the device "daemon", which is in another process.
jit_status context_enter(jit_context *context, device_visit *visit);
