// Code, loaded on a device.
#pragma once

#include "base/hash.h"
#include "base/map.h"
#include "device/device.h"
#include "supply/supply.h"

typedef struct {
    digest contents;
    const device *device;
    text code; // the HIP runtime keeps a pointer to it
    void *handle;
} loaded_module;

// Under LOCK_LOAD. A zeroed one is empty.
typedef struct {
    map by_contents; // tagged with the device
    arena memory;
    // Stands in for fetch_code(), unless it is NULL. It is set before the table is used.
    jit_status (*fetch)(supply *s, const code_request *request, text *code);
} module_table;

// Fetches the request's module, and loads it unless the table has it. The caller is visiting the
// device, and holds no lock.
jit_status module_load(module_table *table, supply *s, const device *d, const code_request *request,
                       const loaded_module **module);
// This one visits each device itself.
void modules_unload(module_table *table);
