// A stand-in for the CUDA driver that has contexts and modules, and runs nothing.
#pragma once

enum { CUDA_DOUBLE_DEVICES = 2 };

typedef struct {
    int device;
    unsigned long long id; // zero once it is destroyed or reset
    int retained;
} double_context;

typedef struct {
    double_context primary[CUDA_DOUBLE_DEVICES], *current;
    unsigned long long last_id;
    int shared_limit; // of every function
    int modules;      // loaded and not unloaded
    int driver_version;
    int overlapped; // launches
} cuda_double;
