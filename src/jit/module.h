// Code, loaded on a device. The caller holds LOCK_LOAD, and is visiting the device.
#pragma once

#include "jit/context.h"

// Fetches the request's module, and loads it unless this context has already.
jit_status module_load(jit_context *c, const device *d, const code_request *request, void **handle);
// This one visits each device itself.
void modules_unload(jit_context *c);
