// What the emitter needs to know of a variant. plan/variants.h has the rest of its descriptor.
#pragma once

#include "base/target.h"
#include "expr/program.h"

// The sizes that a variant's code is built with. They are stored with it, in this order, and the
// host plans by what is stored. So a change to this list needs a new MODULE_FORMAT.
// X(field, its name in templates)
#define GEOMETRY(X)                                                                                \
    X(width, "width")                /* elements in a vector */                                    \
    X(lanes, "lanes")                /* the most in a block */                                     \
    X(lane_vectors, "laneVectors")   /* vectors that a lane holds at once */                       \
    X(shared_bytes, "sharedBytes")   /* the most that a launch asks for */                         \
    X(long_gathers, "longGathers")   /* whether loads take so many registers that fewer run */     \
    X(staged_inputs, "stagedInputs") /* how many inputs fit in a tile of single elements */        \
    X(table_entries, "entries")                                                                    \
    X(maths_cost, "mathsCost")       /* instructions for an element, where there is a table */     \
    X(functions, "functionBits")     /* a bit for each that it has; zero for the first alone */    \
    X(group, "group")                /* the most columns that share a value */                     \
    X(holds_columns, "holdsColumns") /* whether inputs per column stay in registers */             \
    X(result_bytes, "resultBytes")   /* for each column, that earlier passes leave to later */     \
    X(pass_count, "passCount")

// A pass of a kernel with levels has two functions: its sweep over the rows, and one that finishes.
typedef struct {
    uint32_t stages, has_rows;
    uint32_t sweeps_last; // whether its last stage has work in each column
    uint32_t row_bytes, column_bytes, tensor_bytes; // of a partial result for each reduction
    uint32_t stash_bytes;                           // of a vector of each input that is read again
    uint32_t store_bytes; // of the widest vector that it stores, in whole 8-byte words
    uint32_t finishes_columns, finishes_tensor;
} pass_geometry;

enum { GEOMETRY_PASSES = 12, MAX_FUNCTIONS = 2 * GEOMETRY_PASSES };

typedef struct {
#define FIELD(field, name) uint32_t field;
    GEOMETRY(FIELD)
#undef FIELD
    pass_geometry passes[GEOMETRY_PASSES];
} geometry;

typedef struct kernel_variant kernel_variant;
struct module_writer;

typedef struct {
    const char *name;
    // The version of how its code is called. Raise it when the arguments or the grid change their
    // meaning: stored code of another version is never run.
    unsigned contract;
    // Writes the maths, and then each template that the kernel does not have yet.
    jit_status (*write)(struct module_writer *m, const kernel_variant *k);
    const char *arguments[2]; // headers of src/templates/arguments
    const char *templates[3]; // the last one defines the entry
    bool computes_indices;    // which a hurried compile would slow
} variant_source;

struct kernel_variant {
    const program *program;
    const variant_source *source;
    geometry geometry;
};

typedef struct {
    char name[48];
} entry_name;

// The name that all of a kernel's functions and types start with.
entry_name kernel_prefix(const program *p);
// What new code calls the variant's function. Stored code says what it called it.
entry_name variant_entry(const program *p, const variant_source *source);
// That of one of several functions. The first is the entry itself.
entry_name variant_function(entry_name entry, unsigned number);
