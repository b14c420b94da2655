// The arguments of the rows, tile and strided variants: how work items map to elements.
#pragma once

#include "device/device.h"
#include "jit/layout.h"
#include "templates/launch_abi.h"
#include "templates/variant.h"

enum {
    MAX_WALK_WORDS =
        sizeof(walk_shape) / sizeof(uint64_t) + (3 + WALK_RANK) * (size_t)JIT_MAX_TENSORS,
    MAX_TILE_BYTES = 48 * 1024, // every GPU gives a block this much without being asked
};

// The axis along which some input is contiguous, while the first output is along axis 0. Zero if
// there is none.
unsigned walk_tile_axis(const layout *l);

// Writes what follows the scalars in the kernel's arguments, and sets the grid and shared memory.
void walk_plan(variant_id variant, const geometry *g, backend_kind backend, const layout *l,
               uint64_t *words, device_launch *launch);
