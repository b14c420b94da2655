// A stand-in for the HIP runtime that runs nothing. It records what it is asked, and refuses what
// the real one refuses or dies of.
#pragma once

#include <stdint.h>

#include <stdbool.h>
#include <stddef.h>

enum { DOUBLE_DEVICES = 2, DOUBLE_LAUNCHES = 64 };

typedef struct {
    int device;
    char function[64];
    unsigned grid, block, shared_bytes;
    void *stream;
    unsigned long long arguments[8]; // the first words of them
} double_launch;

typedef struct {
    // Set by the test
    int device_count;
    const char *arch[DOUBLE_DEVICES];
    const char *failing; // the name of a function that is to fail
    void *capturing;     // a stream that is being captured
    bool capture_blocks; // whether that stream and the default one wait for each other
    unsigned long long capture_id;

    // Set by the double
    int loads[DOUBLE_DEVICES], unloads, allocations, copies, syncs, pointer_queries;
    char loaded_for[DOUBLE_DEVICES][16]; // the processor that the last code was built for
    int launch_count;
    double_launch launches[DOUBLE_LAUNCHES];
    uint64_t borrowed_bytes, given_back, pool_keeps;
    void *borrowed_on;
    int frees;
    // What the last graph owns. Calling the destructor stands for destroying that graph.
    void *owned;
    void (*destructor)(void *);
} hip_double;
