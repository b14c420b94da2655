// A context's settings: each is the caller's option, else its environment variable, else NULL.
#pragma once

#include "base/arena.h"
#include "base/error.h"

// X(field of jit_options, variable, meaning)
#define OPTIONS(X)                                                                                 \
    X(device, "HIPJIT_DEVICE",                                                                     \
      "hip[:N], cuda[:N], cpu or daemon; by default the first kind that is present")               \
    X(cache_dir, "HIPJIT_CACHE_DIR",                                                               \
      "the folder that holds kernels.db; by default hipjit in the XDG cache folder")               \
    X(cache_limit, "HIPJIT_CACHE_LIMIT", "the cache's size bound; by default 1 GiB")               \
    X(packs, "HIPJIT_PACKS", "read-only packs, colon-separated")                                   \
    X(socket, "HIPJIT_SOCKET", "the daemon's socket, used when it answers")                        \
    X(compile, "HIPJIT_COMPILE", "never makes a miss an error")                                    \
    X(record, "HIPJIT_RECORD", "a manifest to which each kernel asked for is added")               \
    X(hiprtc, "HIPJIT_HIPRTC", "the library that provides hipRTC")                                 \
    X(nvrtc, "HIPJIT_NVRTC", "the library that provides NVRTC")                                    \
    X(cc, "HIPJIT_CC", "the C compiler for the CPU; by default cc")                                \
    X(worker, "HIPJIT_WORKER", "the path of hipjit-worker")                                        \
    X(tables, "HIPJIT_TABLES", "never turns the table variant off")                                \
    X(log, "HIPJIT_LOG", "1 reports hits, misses and compiles on stderr")

// Those, and the variables that have no field.
#define SETTINGS(X)                                                                                \
    OPTIONS(X)                                                                                     \
    X(overlap, "HIPJIT_OVERLAP", "never stops overlapped launches on NVIDIA GPUs")

typedef struct {
    jit_options named; // an empty value counts as none
    bool may_compile, use_tables, use_overlap, log;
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

// How many CPUs this process may keep busy, by its affinity and its container's cgroup v2 quota.
unsigned usable_cpus(void);
