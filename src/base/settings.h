// A context's settings: each is the caller's option, else its environment variable, else NULL.
#pragma once

#include "base/arena.h"
#include "base/error.h"

// X(field of jit_options, variable)
#define SETTINGS(X)                                                                                \
    X(device, "HIPJIT_DEVICE")                                                                     \
    X(cache_dir, "HIPJIT_CACHE_DIR")                                                               \
    X(cache_limit, "HIPJIT_CACHE_LIMIT")                                                           \
    X(packs, "HIPJIT_PACKS")                                                                       \
    X(socket, "HIPJIT_SOCKET")                                                                     \
    X(compile, "HIPJIT_COMPILE")                                                                   \
    X(record, "HIPJIT_RECORD")                                                                     \
    X(hiprtc, "HIPJIT_HIPRTC")                                                                     \
    X(nvrtc, "HIPJIT_NVRTC")                                                                       \
    X(cc, "HIPJIT_CC")                                                                             \
    X(worker, "HIPJIT_WORKER")                                                                     \
    X(tables, "HIPJIT_TABLES")                                                                     \
    X(log, "HIPJIT_LOG")

typedef struct {
    jit_options named; // an empty value counts as none
    bool may_compile, use_tables, log;
    int64_t cache_limit; // in bytes
} settings;

// `options` may be NULL. The strings are copied to the arena.
jit_status settings_load(settings *s, const jit_options *options, arena *a);

// Refuses a public struct that a newer header laid out.
jit_status check_struct_version(const char *name, unsigned version);

// A variable's value; NULL if it is unset or empty, or the program is set-user-ID.
const char *environment_get(const char *name);

// One line on stderr, if HIPJIT_LOG asks for it.
PRINTF_LIKE(2) void settings_log(const settings *s, const char *format, ...);

// How many CPUs this process may keep busy, by its affinity and its cgroup's quota.
unsigned usable_cpus(void);
