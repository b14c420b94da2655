// A kernel's variants, and the sizes that host and kernel must agree on.
#pragma once

#include "base/target.h"
#include "expr/program.h"

// Stored code is called as launch_abi.h, this file and the entry names say. Raise the first when
// new code would not serve an earlier host, and say so in the changelog. The host's launches are
// right for the code of every version from the second on, so that packs go on serving.
enum { LAUNCH_ABI_VERSION = 3, OLDEST_LAUNCH_ABI = 1 };

// Every GPU gives a block this much shared memory without being asked.
enum { MAX_TILE_BYTES = 48 * 1024 };
// In a tile that is taken singly, each staged input is sure of room for this many elements.
enum { SINGLE_ROOM = 1280 };

// X(id, name), where kernels/<name>.hip is the template
#define VARIANTS(X)                                                                                \
    X(DENSE, dense)                                                                                \
    X(ROWS, rows)                                                                                  \
    X(TILE, tile)                                                                                  \
    X(STRIDED, strided)                                                                            \
    X(TABLE, table)

typedef enum {
#define ID(id, name) VARIANT_##id,
    VARIANTS(ID)
#undef ID
        VARIANT_COUNT
} variant_id;

extern const char *const variant_names[VARIANT_COUNT];
jit_status variant_named(slice name, variant_id *variant);

// Whether it finds its elements by kernels/walk.hip, and so takes any number of axes.
static inline bool variant_walks(variant_id variant) {
    return variant != VARIANT_DENSE && variant != VARIANT_TABLE;
}

// It follows from the operands' types, the target and the launch ABI alone.
typedef struct {
    unsigned width;         // elements in a vector
    unsigned lanes;         // in a block
    unsigned passes;        // vectors that each lane takes from a tile, or in a round of look-ups
    unsigned single_inputs; // how many of the inputs fit in a tile that is taken singly
    unsigned table_entries; // zero if no table fits
    bool long_gathers;      // whether its loads take so many registers that fewer lanes run at once
    bool fits_tiles;        // whether a tile that is taken singly may have sides of any length
} geometry;

geometry geometry_of(const program *p, const target *t, variant_id variant);

// In instructions for each element. Both are zero where no table fits.
typedef struct {
    unsigned maths;  // to compute it
    unsigned moving; // that could run while it is read and written
} table_costs;

table_costs table_costs_of(const program *p, const target *t);

static inline bool table_can_pay(table_costs costs) {
    return costs.maths > costs.moving;
}

// Whether launches may use this variant. Every kernel has all but the table, which needs costly
// maths on one narrow input.
bool variant_applies(const program *p, const target *t, variant_id variant);

typedef struct {
    char name[48];
} entry_name;

// What the variant's function is called in a module.
entry_name variant_entry(const program *p, variant_id variant);
// The same before launch ABI 3, which renamed the tile's so that a host can tell which code it has.
entry_name unfitted_entry(const program *p, variant_id variant);
// The name that all of a kernel's functions and types start with.
entry_name kernel_prefix(const program *p);
