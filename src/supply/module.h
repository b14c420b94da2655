// Code, loaded on a device. The caller holds LOCK_LOAD, and is visiting the device.
#pragma once

#include "base/hash.h"
#include "jit/context.h"

typedef struct {
    digest contents;
    const device *device;
    text code; // the HIP runtime keeps a pointer to it
    void *handle;
} loaded_module;

// Fetches the request's module, and loads it unless this context has already.
jit_status module_load(jit_context *c, const device *d, const code_request *request,
                       const loaded_module **module);
// This one visits each device itself.
void modules_unload(jit_context *c);
