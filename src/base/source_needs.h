// What generated source needs of its compiler. Each costs compile time, so the emitter says which.
#pragma once

#include <stdbool.h>

typedef struct {
    bool device_library; // it calls the vendor's maths functions
    bool full_optimizer; // it has index arithmetic or f64, which a hurried compile slows
    bool paired_maths;   // it has f32 results or levels, where packing maths into pairs pays
} source_needs;
